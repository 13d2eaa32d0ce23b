// Puts the lab in a notebook.

import { createLab } from "./lab.js";
import { createLink } from "./link.js";
import { createMemory } from "./memory.js";
import { saveWithNotebook, watchKernel } from "./notebook.js";

/** @param {{ model: WidgetModel, el: HTMLElement }} widget */
function render({ model, el }) {
  const link = createLink(model, {
    onState(replaced) {
      memory.remember();
      lab.showState(replaced);
    },
    onPicture: (shown) => lab.showPicture(shown),
    onReply: (reply, buffers) => lab.receive(reply, buffers),
    onHealth: (health) => lab.showHealth(health),
  });
  const lab = createLab(link.python);
  const memory = createMemory(link.python, model.widget_manager?.context?.path ?? location.pathname);
  // Or the notebook would take keys that are meant for the lab.
  lab.element.dataset.lmSuppressShortcuts = "true";
  lab.element.addEventListener("keydown", (event) => event.stopPropagation());
  el.append(lab.element);
  lab.showState();
  link.start();

  const stopWatching = watchKernel(model, el, link.disconnect);
  saveWithNotebook(model);
  const earlier = memory.recall();
  if (earlier) lab.offerEarlier(earlier.draft, earlier.lost);
  return () => {
    stopWatching();
    lab.close();
  };
}

export default { render };
