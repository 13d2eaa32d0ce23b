// Joins the lab to a notebook's kernel. Each edit has a revision, and only a picture of the latest is shown.

import { createLab } from "./lab.js";

/** @param {{ model: WidgetModel, el: HTMLElement }} widget */
function render({ model, el }) {
  const state = () => model.get("state");
  /** The revision that Python is drawing. @type {number | null} */
  let drawing = null;
  let hasUnsentEdits = false;

  function send() {
    drawing = state().revision;
    hasUnsentEdits = false;
    model.save_changes();
  }

  /** While Python is drawing, edits gather here, so that fast typing builds no queue. @type {Python["update"]} */
  function update(changes) {
    model.set("state", { ...state(), ...changes, revision: state().revision + 1 });
    hasUnsentEdits = true;
    if (drawing === null) send();
  }

  function receivePicture() {
    /** @type {Shown} */
    const shown = JSON.parse(model.get("shown"));
    if (drawing !== null && shown.revision >= drawing) drawing = null;
    if (drawing === null && hasUnsentEdits) send();
    if (shown.revision === state().revision) lab.showPicture(shown);
  }

  const lab = createLab({ state, update, fixed: () => model.get("fixed"), ask: (request) => model.send(request) });
  // Or the notebook would take keys that are meant for the lab.
  lab.element.dataset.lmSuppressShortcuts = "true";
  lab.element.addEventListener("keydown", (event) => event.stopPropagation());
  el.append(lab.element);
  model.on("change:state", lab.showState);
  model.on("change:shown", receivePicture);
  model.on("msg:custom", lab.receive);
  lab.showState();
  receivePicture();
  return lab.close;
}

export default { render };
