// The lab in a notebook: edits go to Python with a revision, and only a picture of that revision counts as current.

function render({ model, el }) {
  const state = () => model.get("state");
  const draft = () => state().draft;
  const fixed = () => model.get("fixed");
  const ask = (message) => model.send(message);
  const [undone, redone] = [[], []];
  let typing = null;
  let sent = null; // the revision that Python is drawing
  let unsent = false;

  /** While Python is drawing, edits gather here, so that fast typing builds no queue. */
  function update(changes) {
    model.set("state", { ...state(), ...changes, revision: state().revision + 1 });
    unsent = true;
    if (sent === null) send();
  }

  function send() {
    [sent, unsent] = [state().revision, false];
    model.save_changes();
  }

  function edit(changes, typingIn = null) {
    if (typingIn === null || typingIn !== typing) undone.push(draft());
    typing = typingIn;
    redone.length = 0;
    notify("");
    update({ draft: { ...draft(), ...changes } });
  }

  function travel(from, to) {
    if (!from.length) return;
    to.push(draft());
    typing = null;
    update({ draft: from.pop() });
  }

  function move(row, time, to) {
    const rows = draft().rows.map((each) => [...each]);
    if (time !== null) rows[row - 1][0] = String(time);
    rows.splice(to - 1, 0, ...rows.splice(row - 1, 1));
    edit({ rows });
    root.focus({ preventScroll: true });
  }

  const notice = make("div", { className: "notice", role: "alert" });
  const problem = make("div", { className: "notice", role: "alert" });
  const notify = (text, mild = false) => Object.assign(notice, { textContent: text, className: mild ? "notice mild" : "notice" });
  const load = (name, text) => ask({ do: "load", name, text });
  const editor = createEditor({ rows: () => draft().rows, setRows: (rows, at) => edit({ rows }, at), load, notify });
  const controls = createControls({ fixed, draft, edit, ask });
  const viewer = createViewer({ fixed, editor: editor.element, look: update, move });

  const button = (text, title, onclick) => make("button", { title, onclick }, text);
  function menu(name, items, choose) {
    const select = make("select", { "aria-label": name }, make("option", { value: "", hidden: true }, `${name}…`));
    select.append(...items.map((item) => make("option", {}, item)));
    select.onchange = () => {
      choose(select.value);
      select.value = "";
    };
    return select;
  }
  const file = make("input", { type: "file", accept: ".toml,.csv,.tsv,.txt,.json,.jsonl", hidden: true });
  file.onchange = async () => {
    const [chosen] = file.files;
    try {
      if (chosen.size > 1e6) return notify(`${chosen.name} is past the lab's limit of 1 MB. Read it with lk.Trace.read.`);
      load(chosen.name, new TextDecoder("utf-8", { fatal: true }).decode(await chosen.arrayBuffer()));
    } catch {
      notify(`${chosen.name} is not UTF-8 text. Save the file as UTF-8.`);
    } finally {
      file.value = "";
    }
  };
  const undo = button("Undo", "Ctrl+Z", () => travel(undone, redone));
  const redo = button("Redo", "Ctrl+Shift+Z", () => travel(redone, undone));
  const toolbar = make(
    "div",
    { className: "bar" },
    button("Add row", "Below the current row (Alt+Enter)", editor.actions.add),
    button("Delete row", "Alt+Delete", editor.actions.remove),
    button("Up", "Arrive earlier (Alt+↑)", editor.actions.up),
    button("Down", "Arrive later (Alt+↓)", editor.actions.down),
    undo,
    redo,
    make("span", { className: "gap" }),
    menu("Example", fixed().examples, (name) => ask({ do: "example", name })),
    button("Load", "A CSV trace, or a scenario", () => file.click()),
    button("Save", "The trace, the query and the engines, as one file", () => ask({ do: "download", kind: "toml" })),
    menu("Export", ["svg", "pdf", "png", "html"], (kind) => ask({ do: "download", kind })),
    file,
  );

  const root = make("div", { className: "labkit", tabIndex: -1, "data-lm-suppress-shortcuts": true });
  root.append(toolbar, ...controls.elements, notice, problem, viewer.element);
  root.onkeydown = (event) => {
    event.stopPropagation(); // or the notebook would take the key
    const key = (event.ctrlKey || event.metaKey) && event.key.toLowerCase();
    if (key !== "z" && key !== "y") return;
    event.preventDefault();
    (key === "y" || event.shiftKey ? redo : undo).click();
  };
  el.append(root);

  function showState() {
    editor.show(draft().rows);
    controls.show(draft());
    controls.showStates(null);
    [undo.disabled, redo.disabled] = [!undone.length, !redone.length];
    viewer.stale("Updating…");
  }

  function showPicture() {
    const shown = JSON.parse(model.get("shown"));
    if (shown.revision >= sent) sent = null;
    if (unsent && sent === null) send();
    if (shown.revision !== state().revision) return;
    for (const marked of root.querySelectorAll("[aria-invalid]")) {
      marked.removeAttribute("aria-invalid");
      marked.title = "";
    }
    for (const [place, message] of shown.problems) {
      const input = place.includes(":") ? editor.cell(place) : controls.input(place);
      input?.setAttribute("aria-invalid", true);
      input?.setAttribute("title", message);
    }
    const [first, ...more] = shown.problems.map(([, message]) => message[0].toUpperCase() + message.slice(1));
    problem.textContent = first ? first + (more.length ? ` And ${more.length} more.` : "") : "";
    controls.showStates(shown.states);
    if (shown.picture) viewer.show(shown, state());
    else viewer.stale("Out of date: this is the picture from before the edit.");
    root.dataset.revision = shown.revision;
  }

  function receive(message, buffers) {
    if (message.edit) {
      viewer.rewind();
      edit(message.edit);
    }
    if (message.note) notify(message.note, true);
    if (message.notice) notify(message.notice);
    if (message.file) {
      const link = make("a", { href: URL.createObjectURL(new Blob(buffers)), download: message.file });
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    }
  }

  const resized = new ResizeObserver(() => {
    if (root.clientWidth && Math.abs(root.clientWidth - state().width) > 12) update({ width: root.clientWidth });
  });
  resized.observe(root);
  model.on("change:state", showState);
  model.on("change:shown", showPicture);
  model.on("msg:custom", receive);
  showState();
  showPicture();
  return () => {
    resized.disconnect();
    viewer.stop();
  };
}

export default { render };
