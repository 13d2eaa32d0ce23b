// The lab as an exported page: every view and the step slider, with nothing to edit.

import { div } from "./dom.js";
import { createGrid } from "./grid.js";
import { createViewer } from "./viewer.js";

/** @param {Fixed} fixed @param {Draft} draft @param {{ states: States, picture: Picture }} shown */
export function showPage(fixed, draft, { states, picture }) {
  /** @type {InView} */
  const inView = { view: "lifecycles", key: null, zoom: null, held: null };
  const grid = createGrid({});
  const viewer = createViewer(grid, look);

  /** @param {Partial<InView>} changes */
  function look(changes) {
    viewer.show({ fixed, states, picture }, Object.assign(inView, changes));
  }

  document.body.classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
  document.body.append(div("labkit", viewer.element));
  grid.show(draft.rows);
  look({});
}
