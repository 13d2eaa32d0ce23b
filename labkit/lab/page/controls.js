// The query's controls, and a toggle for each engine.

const KINDS = ["tumbling", "hopping", "session", "difference"];

/** `host` gives fixed(), draft(), edit(changes, typingIn) and ask(message). */
function createControls(host) {
  const inputs = {};
  const labels = {};
  function control(name, input) {
    inputs[name] = input;
    labels[name] = make("label", {}, make("span", {}, name), input);
    return labels[name];
  }
  const text = (name) =>
    control(name, make("input", { className: "duration", oninput: () => host.edit({ [name]: inputs[name].value }, name) }));
  const choice = (name, values) => {
    const select = make("select", { onchange: () => host.edit({ [name]: select.value }) });
    select.append(...values.map((value) => make("option", {}, value)));
    return control(name, select);
  };
  const flush = make("input", { type: "checkbox", onchange: () => host.edit({ flush: flush.checked }) });
  const query = make(
    "div",
    { className: "bar" },
    choice("kind", KINDS),
    ...["size", "slide", "offset", "delay", "lateness"].map(text),
    choice("report", ["final", "transient"]),
    choice("clock", ["rows", "ticks"]),
    control("flush", flush),
  );
  labels.kind.firstChild.textContent = "window";

  const toggles = new Map();
  const list = make("span", { className: "engines" });
  const confirm = make("button", { className: "confirm", onclick: () => host.ask({ do: "confirm" }) }, "Confirm on real engines");

  function toggle(engine) {
    const [name, version, ...options] = host.fixed().engines[engine];
    const onclick = () => {
      const on = host.draft().engines;
      host.edit({ engines: [...toggles.keys()].filter((each) => on.includes(each) !== (each === engine)) });
    };
    const label = [name, version, ...options].join(" ");
    const button = make("button", { className: "engine", "data-engine": engine, onclick }, label, make("small"));
    toggles.set(engine, button);
    list.append(button);
  }

  return {
    elements: [query, make("div", { className: "bar" }, list, confirm)],
    input: (name) => inputs[name],
    show(draft) {
      for (const [name, input] of Object.entries(inputs)) {
        if (name === "flush") input.checked = draft.flush;
        else if (input.value !== draft[name]) input.value = draft[name];
      }
      labels.size.firstChild.textContent = draft.kind === "session" ? "gap" : "size";
      labels.slide.hidden = draft.kind !== "hopping";
      labels.offset.hidden = !["tumbling", "hopping"].includes(draft.kind);
      for (const engine in host.fixed().engines) if (!toggles.has(engine)) toggle(engine);
      for (const [engine, button] of toggles) button.setAttribute("aria-pressed", draft.engines.includes(engine));
    },
    /** With no states, the picture is out of date, and so is whatever the engines said. */
    showStates(states) {
      for (const [engine, button] of toggles) {
        const [state, message] = states?.[engine] ?? [host.draft().engines.includes(engine) ? "…" : "off", ""];
        Object.assign(button.lastChild, { textContent: state, className: `badge ${state}` });
        button.title = message;
      }
      const unconfirmed = Object.values(states ?? {}).some(([state]) => ["predicted", "failed", "unavailable"].includes(state));
      confirm.hidden = host.fixed().automatic && !unconfirmed;
    },
  };
}
