// Marks the cells and controls that Python could not read.

import { make } from "./dom.js";

/** @param {import("./grid.js").Grid} grid @param {(name: string) => Element | undefined} controlNamed */
export function createProblems(grid, controlNamed) {
  const element = make("div", { className: "notice", role: "alert" });
  /** @type {Element[]} */
  const marked = [];

  /** A problem's place is a control's name, or `row:column`. @param {Shown["problems"]} problems */
  function show(problems) {
    for (const input of marked.splice(0)) {
      input.removeAttribute("aria-invalid");
      input.removeAttribute("title");
    }
    for (const [place, message] of problems) {
      const [row, column] = place.split(":").map(Number);
      const input = place.includes(":") ? grid.inputs[row]?.[column] : controlNamed(place);
      if (!input) continue;
      input.setAttribute("aria-invalid", "true");
      input.setAttribute("title", message);
      marked.push(input);
    }
    const [first = "", ...more] = problems.map(([, message]) => message[0].toUpperCase() + message.slice(1));
    element.textContent = more.length > 0 ? `${first} And ${more.length} more.` : first;
  }

  return { element, show };
}
