// The views and the step slider. It needs no Python, so an exported page has it too.

const VIEWS = ["lifecycles", "divergences", "results", "code"];
const BADGES = {
  predicted: "predicted",
  running: "predicted…",
  confirmed: "confirmed",
  disagreed: "engine disagreed",
  unavailable: "predicted only",
  failed: "engine failed",
};
let clips = 0;

/** `host` gives fixed(), look({view, key}), the editor's element, and optionally move(row, time, to). */
function createViewer(host) {
  let shown = {};
  let sight = { view: VIEWS[0], key: null };
  let step = null; // null: the end
  let player = null;
  let panels = [];
  let band = null; // the pixels from the top that are drawn so far; null for all

  const tabs = VIEWS.map((view) =>
    make("button", { role: "tab", onclick: () => host.look({ view }) }, view[0].toUpperCase() + view.slice(1)),
  );
  const keys = make("select", { "aria-label": "Key", onchange: () => host.look({ key: keys.value }) });
  const title = make("span", { className: "title" });
  const content = make("div", { className: "content" });
  const stage = make("div", { className: "stage" }, host.editor, content);
  const footer = make("div", { className: "footer" });
  const slider = make("input", { type: "range", min: 0, "aria-label": "Step", oninput: () => goTo(+slider.value) });
  const play = make("button", { className: "play", onclick: () => (player ? pause() : start()) }, "Play");
  const stepName = make("span", { className: "step-name" });
  const story = make("div", { className: "story", "aria-live": "polite" });
  const element = make(
    "div",
    { className: "viewer" },
    make("div", { className: "bar" }, make("span", { role: "tablist" }, ...tabs), keys, title),
    stage,
    footer,
    make("div", { className: "bar stepper" }, play, slider, stepName),
    story,
  );

  function pause() {
    clearInterval(player);
    player = null;
    play.textContent = "Play";
  }

  function start() {
    if (step === null) goTo(0);
    play.textContent = "Pause";
    player = setInterval(() => (step === null ? pause() : goTo(+slider.value + 1)), 900);
  }

  function goTo(index) {
    const steps = shown.picture?.steps ?? [];
    step = index < steps.length ? steps[index] : null;
    showStep();
    if (step !== null) host.editor.querySelector(".now")?.scrollIntoView({ block: "nearest" });
  }

  function showStep() {
    const { steps, rows, narration, rowHeight } = shown.picture;
    if (step !== null) step = steps.find((each) => each >= step) ?? null;
    slider.max = steps.length;
    slider.value = step === null ? steps.length : steps.indexOf(step);
    stepName.textContent = step === null ? "All steps" : step > rows ? "The flush" : `Step ${step} of ${rows}`;
    const now = step ?? Infinity;
    for (const { clip, points, top, height } of panels) {
      clip.setAttribute("height", Math.min((now + 0.32 - top) * rowHeight + 2, height));
      for (const node of points) node.classList.toggle("later", (node.mark.step ?? Math.round(node.mark.y)) > now);
    }
    host.editor.querySelectorAll("tbody tr").forEach((row, at) => {
      row.classList.toggle("now", at + 1 === now);
      row.classList.toggle("later", at + 1 > now);
    });
    const lines = step === null ? [] : Object.entries(narration);
    story.replaceChildren(
      ...lines.map(([engine, told]) => make("div", {}, make("b", {}, nameOf(engine)), told[step] ?? "")),
      ...(step === null ? shown.picture.remarks.map((remark) => make("div", { className: "quiet" }, remark)) : []),
    );
  }

  function nameOf(engine) {
    const [name, , ...options] = host.fixed().engines[engine];
    const real = ["confirmed", "disagreed"].includes(shown.states[engine][0]);
    return [name, ...(real ? [] : ["model"]), ...options].join(" ");
  }

  function heading(engine, losses) {
    const [name, version, ...options] = host.fixed().engines[engine];
    const [state, message] = shown.states[engine];
    const badge = BADGES[state] + (["confirmed", "disagreed"].includes(state) ? ` ${version}` : "");
    return [
      make("b", { title: engine }, [name, ...options].join(" ")),
      make("div", { className: `badge ${state}`, title: message }, badge),
      make("div", { className: "quiet", title: losses }, losses),
    ];
  }

  function lifecycles(scene) {
    const { axis, top, height } = scene;
    const { rowHeight } = shown.picture;
    const { styles } = host.fixed();
    const y = (row) => (row - top) * rowHeight;
    const columns = scene.panels.map(({ engine, losses, marks }) => {
      const inBand = (mark) => !band || (y(Math.max(mark.y, mark.y2 ?? 0)) > band[0] && y(mark.y) < band[1]);
      const nodes = drawMarks(marks.filter(inBand), styles, scaleOf(axis), y);
      const isPoint = (node) => node.tagName === "path" || node.tagName === "text";
      const [points, shapes] = [nodes.filter(isPoint), nodes.filter((node) => !isPoint(node))];
      const id = `labkit-clip-${Date.now()}-${clips++}`;
      const clip = shape("rect", { x: -5, width: axis.width + 10, height });
      const lit = shapes.filter((node) => node.mark.mark === "lit");
      for (const node of lit) node.classList.add("lit");
      // A handle is larger than its dot, and lies over everything.
      const handles = points.filter((node) => node.mark.row).map(({ mark }) => {
        const handle = shape("circle", { class: "handle", cx: scaleOf(axis)(mark.x), cy: y(mark.y), r: 9, "data-row": mark.row });
        return Object.assign(handle, { mark });
      });
      const frame = shape("rect", { class: "frame", width: axis.width, height });
      const drawn = shape("g", { "clip-path": `url(#${id})` }, ...shapes);
      const svg = shape("svg", { width: axis.width, height }, shape("clipPath", { id }, clip), frame, drawn);
      svg.append(shape("g", {}, ...points), shape("g", {}, ...handles));
      if (host.move) svg.onpointerdown = (event) => drag(event, svg, scene);
      panels.push({ clip, points, top, height, lit });
      const head = make("div", { className: "head" }, ...heading(engine, losses));
      const foot = make("div", { className: "foot" }, shape("svg", { width: axis.width, height: 16 }, drawAxis(axis, 0)));
      return make("div", { className: "panel", "data-engine": engine, style: `width:${axis.width}px` }, head, svg, foot);
    });
    footer.append(drawLegend(scene.legend, styles), make("span", { className: "quiet" }, [`Across: ${axis.title}.`, ...scene.notes].join(" ")));
    return make("div", { className: "panels" }, ...columns);
  }

  /** Sideways changes a row's time, and up or down its place in the order of arrival. */
  function drag(down, svg, { axis, top }) {
    const row = down.target.mark?.row;
    if (!row || element.classList.contains("stale")) return;
    down.preventDefault();
    const { rowHeight, rows } = shown.picture;
    const perPixel = (axis.ms[1] - axis.ms[0]) / axis.width;
    const grain = 10 ** Math.max(0, Math.floor(Math.log10(perPixel * 2)));
    const box = svg.getBoundingClientRect();
    const label = make("span");
    const ghost = make("div", { className: "ghost" }, label);
    element.append(ghost);
    const target = (event) => {
      const time = Math.round((axis.ms[0] + (event.clientX - box.left) * perPixel) / grain) * grain;
      const to = Math.min(Math.max(Math.round(top + (event.clientY - box.top) / rowHeight), 1), rows);
      return { time: Math.abs(event.clientX - down.clientX) < 4 ? null : time, to };
    };
    const written = (time) =>
      time === null || axis.ahead === null ? time : new Date(time + axis.ahead).toISOString().replace("T", " ").replace(/(\.000)?Z/, "");
    const follow = (event) => {
      const { time, to } = target(event);
      const origin = element.getBoundingClientRect();
      const x = time === null ? down.clientX : box.left + (time - axis.ms[0]) / perPixel;
      ghost.style.cssText = `left:${x - origin.left}px;top:${box.top + (to - top) * rowHeight - origin.top}px`;
      label.textContent = (time === null ? "" : `time ${written(time)}, `) + `row ${to}`;
    };
    // On the window, since an engine's answer may redraw the panel in the middle of the drag.
    const listening = new AbortController();
    const finish = (event) => {
      listening.abort();
      ghost.remove();
      const { time, to } = target(event);
      if (event.type === "pointerup" && (time !== null || to !== row)) host.move(row, written(time), to);
    };
    for (const [name, listener] of Object.entries({ pointermove: follow, pointerup: finish, pointercancel: finish })) {
      window.addEventListener(name, listener, { signal: listening.signal });
    }
    follow(down);
  }

  function divergences({ axis, spans, cells, height, notes, legend }) {
    const { styles } = host.fixed();
    const left = shape("g", {}, shape("rect", { class: "frame", width: axis.width, height }), drawAxis(axis, height));
    left.append(...drawMarks(spans, styles, scaleOf(axis), pixels));
    const right = shape("g", { transform: `translate(${axis.width + 6})` }, ...drawMarks(cells, styles, pixels, pixels));
    footer.append(drawLegend(legend, styles));
    const svg = shape("svg", { class: "fitted" }, left, right);
    return make("div", { className: "prose" }, svg, ...notes.map((note) => make("p", {}, note)));
  }

  function code() {
    const blocks = Object.keys(shown.states).filter((engine) => host.fixed().code[engine]).map((engine, at) =>
      make("details", { open: at === 0 }, make("summary", {}, engine), make("pre", {}, host.fixed().code[engine])),
    );
    const note = "The pipeline that each real engine runs. Its driver feeds it the rows, a step at a time.";
    return make("div", { className: "prose" }, make("p", {}, note), ...blocks);
  }

  function body() {
    const { picture } = shown;
    const scenes = picture.lifecycles ?? {};
    const key = Object.hasOwn(scenes, sight.key) ? sight.key : (picture.keys[0] ?? "");
    keys.replaceChildren(...picture.keys.map((each) => make("option", { value: each }, `key ${each}`)));
    keys.value = key;
    keys.hidden = picture.keys.length < 2 || sight.view !== "lifecycles";
    if (sight.view === "code") return code();
    if (sight.view === "results") return make("div", { className: "prose", innerHTML: picture.results ?? "" }); // escaped by Python
    if (sight.view === "divergences" && picture.divergences) return divergences(picture.divergences);
    if (sight.view === "lifecycles" && scenes[key]) return lifecycles(scenes[key]);
    return make("p", { className: "prose" }, picture.refusal ?? "");
  }

  function draw() {
    panels = [];
    footer.replaceChildren();
    content.replaceChildren(body());
    const fitted = content.querySelector(".fitted");
    if (fitted?.isConnected) {
      const { x, y, width, height } = fitted.getBBox();
      fitted.setAttribute("viewBox", [x - 2, y - 2, width + 4, height + 4].join(" "));
      fitted.style.width = `${width + 4}px`;
    }
    showStep();
  }

  function complete() {
    if (!band || (stage.scrollTop >= band[0] && stage.scrollTop + stage.clientHeight <= band[1])) return;
    band = null;
    draw();
  }
  stage.onscroll = complete;
  new ResizeObserver(complete).observe(stage);

  // A tooltip is made only for the mark under the pointer: there may be thousands.
  content.onpointerover = ({ target }) => {
    if (target.mark?.tip && !target.querySelector("title")) target.append(shape("title", {}, target.mark.tip));
    for (const { lit } of panels) for (const node of lit) node.classList.toggle("on", node.mark.rows.includes(target.mark?.row));
  };

  return {
    element,
    stop: pause,
    rewind: () => (step = null),
    /** A picture that is not of the current edit stays in sight, but plainly out of date. */
    stale(why) {
      element.classList.add("stale");
      title.textContent = why;
    },
    show(newShown, newSight) {
      [shown, sight] = [newShown, newSight];
      element.classList.remove("stale");
      element.style.setProperty("--row", `${shown.picture.rowHeight}px`);
      element.dataset.view = sight.view;
      title.textContent = shown.picture.title;
      tabs.forEach((tab, at) => tab.setAttribute("aria-selected", VIEWS[at] === sight.view));
      // A long trace is drawn where it is in sight, and the rest once that is scrolled to.
      band = sight.view === "lifecycles" && shown.picture.rows > 60 ? [stage.scrollTop - 100, stage.scrollTop + innerHeight] : null;
      draw();
    },
  };
}
