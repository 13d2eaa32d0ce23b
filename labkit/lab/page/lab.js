// Puts the lab together. It reaches Python only through what it is given, so it knows nothing of notebooks.

import { createControls } from "./controls.js";
import { make } from "./dom.js";
import { createEditor } from "./editor.js";
import { createToggles } from "./engines.js";
import { createHistory } from "./history.js";
import { withCell, withRowMoved } from "./rows.js";
import { createToolbar } from "./toolbar.js";
import { createViewer } from "./viewer.js";

/** @param {Python} python */
export function createLab(python) {
  const notice = make("div", { className: "notice", role: "alert" });
  const problem = make("div", { className: "notice", role: "alert" });
  const history = createHistory(python);
  const editor = createEditor(python, edit, notify);
  const toolbar = createToolbar(python, editor, history, notify);
  const controls = createControls(edit);
  const toggles = createToggles(python, edit);
  const viewer = createViewer(editor.grid, python.update, move);
  const element = make("div", { className: "labkit", tabIndex: -1 });
  element.append(toolbar.element, controls.element, toggles.element, notice, problem, viewer.element);

  /** @param {string} text */
  function notify(text, { mild = false } = {}) {
    notice.textContent = text;
    notice.classList.toggle("mild", mild);
  }

  /** @type {Edit} */
  function edit(changes, typingIn) {
    notify("");
    history.edit(changes, typingIn);
  }

  /** @type {Move} */
  function move(row, time, to) {
    let { rows } = python.state().draft;
    if (time !== null) rows = withCell(rows, row - 1, 0, time);
    edit({ rows: withRowMoved(rows, row - 1, to - 1) });
    element.focus({ preventScroll: true });
  }

  element.onkeydown = (event) => {
    const key = event.ctrlKey || event.metaKey ? event.key.toLowerCase() : "";
    if (key !== "z" && key !== "y") return;
    event.preventDefault();
    if (key === "y" || event.shiftKey) history.redo();
    else history.undo();
  };

  /** The state has changed, and Python has yet to draw it. */
  function showState() {
    const { draft } = python.state();
    editor.grid.show(draft.rows);
    controls.show(draft);
    toggles.show();
    toolbar.undo.disabled = history.past.length === 0;
    toolbar.redo.disabled = history.future.length === 0;
    viewer.markStale("Updating…");
  }

  /** A problem's place is a control's name, or `row:column`. @param {Shown["problems"]} problems */
  function showProblems(problems) {
    for (const marked of element.querySelectorAll("[aria-invalid]")) {
      marked.removeAttribute("aria-invalid");
      marked.removeAttribute("title");
    }
    for (const [place, message] of problems) {
      const [row, column] = place.split(":").map(Number);
      const input = place.includes(":") ? editor.grid.inputs[row]?.[column] : controls.input(place);
      input?.setAttribute("aria-invalid", "true");
      input?.setAttribute("title", message);
    }
    const [first = "", ...more] = problems.map(([, message]) => message[0].toUpperCase() + message.slice(1));
    problem.textContent = more.length > 0 ? `${first} And ${more.length} more.` : first;
  }

  /** @param {Shown} shown */
  function showPicture({ revision, problems, states, picture }) {
    showProblems(problems);
    toggles.show(states);
    if (states && picture) viewer.show({ fixed: python.fixed(), states, picture }, python.state());
    else viewer.markStale("Out of date: this is the picture from before the edit.");
    element.dataset.revision = String(revision);
  }

  /** @param {Reply} reply @param {BlobPart[]} buffers */
  function receive(reply, buffers) {
    if (reply.edit) {
      viewer.stepper.rewind();
      edit(reply.edit);
    }
    if (reply.note) notify(reply.note, { mild: true });
    if (reply.notice) notify(reply.notice);
    if (reply.file) {
      const link = make("a", { href: URL.createObjectURL(new Blob(buffers)), download: reply.file });
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    }
  }

  const resized = new ResizeObserver(() => {
    const width = element.clientWidth;
    if (width > 0 && Math.abs(width - python.state().width) > 12) python.update({ width });
  });
  resized.observe(element);

  function close() {
    resized.disconnect();
    viewer.stepper.pause();
  }

  return { element, showState, showPicture, receive, close };
}
