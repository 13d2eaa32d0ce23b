// Shows the rows as a table, whose lines are level with the timelines' steps. editor.js makes it editable.

import { div, make } from "./dom.js";
import { clamp } from "./rows.js";

const COLUMNS = ["time", "key", "value", "batch", "partition", "arrival"];
const ALWAYS_SHOWN = 4; // the other columns show only if some row has a cell there

/** @typedef {ReturnType<typeof createGrid>} Grid */

/** @param {{ onInput?: (row: number, column: number, text: string) => void }} listeners With none, it is read-only. */
export function createGrid({ onInput }) {
  const head = make("tr", {}, make("th", {}, "row"), ...COLUMNS.map((name) => make("th", {}, name)));
  const body = make("tbody");
  const element = div("editor", make("table", {}, make("thead", {}, head), body));
  /** @type {HTMLInputElement[][]} */
  const inputs = [];
  const cursor = { row: 0, column: 0, textAtFocus: "" };

  /** @param {number} row */
  function addLine(row) {
    inputs[row] = COLUMNS.map((name, column) => {
      const input = make("input", { "aria-label": `Row ${row + 1} ${name}`, readOnly: !onInput, spellcheck: false });
      if (name === "key") input.placeholder = "tick";
      input.onfocus = () => {
        Object.assign(cursor, { row, column, textAtFocus: input.value });
        input.select();
      };
      input.oninput = () => onInput?.(row, column, input.value);
      return input;
    });
    body.append(make("tr", {}, make("th", {}, `${row + 1}`), ...inputs[row].map((input) => make("td", {}, input))));
  }

  /** @param {number} row */
  function focus(row) {
    const input = inputs[clamp(row, 0, inputs.length - 1)]?.[cursor.column];
    input?.focus();
    input?.select();
  }

  body.onkeydown = (event) => {
    if (event.altKey && onInput) return; // the editor's shortcuts
    if (event.key === "ArrowUp") focus(cursor.row - 1);
    else if (event.key === "ArrowDown" || event.key === "Enter") focus(cursor.row + 1);
    else return;
    event.preventDefault();
  };

  /** @param {Row[]} rows */
  function fitColumns(rows) {
    for (let column = ALWAYS_SHOWN; column < COLUMNS.length; column++) {
      const hasFocus = cursor.column === column && body.matches(":focus-within");
      const unused = !hasFocus && !rows.some((row) => row[column]);
      for (const { cells } of [head, ...body.rows]) cells[column + 1].toggleAttribute("hidden", unused);
    }
    /** @type {(column: number, most: number) => string} */
    const widest = (column, most) => String(clamp(Math.max(...rows.map((row) => row[column].length)), 3, most));
    element.style.setProperty("--digits", widest(0, 21));
    element.style.setProperty("--letters", widest(1, 8));
    element.style.setProperty("--figures", widest(2, 10));
  }

  /** @param {Row[]} rows */
  function show(rows) {
    while (body.rows.length > rows.length) body.deleteRow(-1);
    inputs.splice(rows.length);
    rows.forEach((cells, row) => {
      if (!inputs[row]) addLine(row);
      inputs[row].forEach((input, column) => {
        if (input.value !== cells[column]) input.value = cells[column];
      });
    });
    fitColumns(rows);
  }

  /** @param {number} step */
  function showStep(step) {
    [...body.rows].forEach((line, row) => {
      line.classList.toggle("now", row + 1 === step);
      line.classList.toggle("later", row + 1 > step);
    });
  }

  const scrollToStep = () => body.querySelector(".now")?.scrollIntoView({ block: "nearest" });
  const columnCount = () => [...head.cells].findLastIndex((heading) => !heading.hidden);
  return { element, inputs, cursor, focus, show, showStep, scrollToStep, columnCount };
}
