// What a lab needs of its notebook in order to outlast the kernel.

const SAVED_WIDGETS = "application/vnd.jupyter.widget-state+json";
const TRAITS = ["state", "shown", "fixed", "_esm", "_css", "_anywidget_id"];
const CLASSES = ["model", "view"].flatMap((part) => ["name", "module", "module_version"].map((of) => `_${part}_${of}`));

/** @param {WidgetModel} model @param {HTMLElement} el @param {() => void} onGone @returns {() => void} Stops it. */
export function watchKernel(model, el, onGone) {
  // Jupyter's widgets mark a restart, and a widget that came from the notebook's file, but no other end of a kernel.
  const check = () => el.closest(".jupyter-widgets-disconnected") && onGone();
  model.on("comm_live_update", check);
  check();
  const session = model.widget_manager?.context?.sessionContext;
  /** @type {(sender: unknown, status: string) => unknown} */
  const onStatus = (_, status) => ["autorestarting", "dead"].includes(status) && onGone();
  session?.statusChanged.connect(onStatus);
  session?.kernelChanged.connect(onGone);
  return () => {
    session?.statusChanged.disconnect(onStatus);
    session?.kernelChanged.disconnect(onGone);
  };
}

/** Saves the lab with its notebook, in Jupyter's format for widgets, so that it shows with no kernel behind it. */
export function saveWithNotebook(/** @type {WidgetModel} */ model) {
  const notebook = model.widget_manager?.context;
  const id = model.get("fixed").lab;

  /** @type {(sender: unknown, stage: string) => void} */
  function onSave(_, stage) {
    if (!notebook || stage !== "started") return;
    const outputs = JSON.stringify(notebook.model.toJSON().cells);
    const saved = { ...notebook.model.getMetadata("widgets")?.[SAVED_WIDGETS]?.state };
    saved[id] = {
      model_name: model.get("_model_name"),
      model_module: model.get("_model_module"),
      model_module_version: model.get("_model_module_version"),
      state: Object.fromEntries([...TRAITS, ...CLASSES].map((name) => [name, model.get(name)])),
    };
    if (!outputs.includes(id)) {
      delete saved[id]; // its cell was run again, or cleared
      notebook.saveState.disconnect(onSave);
    }
    const widgets = { [SAVED_WIDGETS]: { version_major: 2, version_minor: 0, state: saved } };
    if (Object.keys(saved).length > 0) notebook.model.setMetadata("widgets", widgets);
    else notebook.model.deleteMetadata("widgets");
  }

  notebook?.saveState.connect(onSave);
}
