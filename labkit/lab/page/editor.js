// Turns typing, shortcuts and pasting in the grid into edits.

import { createGrid } from "./grid.js";
import { clamp, withBlock, withCell, withRowAdded, withRowMoved } from "./rows.js";

const TOO_WIDE = "What you pasted has more columns than fit here. Paste it with a header: time, key, value.";

/** @param {Python} python @param {Edit} edit @param {(text: string) => void} warn */
export function createEditor({ state, ask }, edit, warn) {
  const rows = () => state().draft.rows;
  const grid = createGrid({
    onInput: (row, column, text) => edit({ rows: withCell(rows(), row, column, text) }, `${row}:${column}`),
  });
  const { cursor } = grid;
  const currentRow = () => Math.min(cursor.row, rows().length - 1);

  /** @param {Row[]} changed @param {number} row */
  function editAndGoTo(changed, row) {
    edit({ rows: changed });
    grid.focus(row);
  }

  /** @param {number} by */
  function shift(by) {
    if (rows().length === 0) return;
    const to = clamp(currentRow() + by, 0, rows().length - 1);
    editAndGoTo(withRowMoved(rows(), currentRow(), to), to);
  }

  const add = () => editAndGoTo(withRowAdded(rows(), currentRow()), currentRow() + 1);
  const remove = () => editAndGoTo(rows().toSpliced(currentRow(), 1), currentRow());
  const up = () => shift(-1);
  const down = () => shift(1);

  function restoreCell() {
    const { row, column, textAtFocus } = cursor;
    if (rows()[row][column] !== textAtFocus) edit({ rows: withCell(rows(), row, column, textAtFocus) });
  }

  /** @type {Record<string, () => void>} */
  const shortcuts = {
    "Alt+Enter": add,
    "Alt+Delete": remove,
    "Alt+ArrowUp": up,
    "Alt+ArrowDown": down,
    Escape: restoreCell,
  };
  grid.element.onkeydown = (event) => {
    const action = shortcuts[event.altKey ? `Alt+${event.key}` : event.key];
    if (!action) return;
    event.preventDefault();
    action();
  };

  /** @param {string} text */
  function pasteCells(text) {
    const separator = text.includes("\t") || cursor.column > 0 ? "\t" : ",";
    const lines = text.split(/\r\n|\r|\n/).map((line) => line.split(separator));
    const room = grid.columnCount() - cursor.column;
    if (lines.some((cells) => cells.slice(room).some(Boolean))) return warn(TOO_WIDE);
    const block = lines.map((cells) => cells.slice(0, room).map((cell) => cell.trim()));
    edit({ rows: withBlock(rows(), cursor.row, cursor.column, block) });
  }

  grid.element.onpaste = (event) => {
    const text = event.clipboardData?.getData("text/plain").replace(/[\r\n]+$/, "") ?? "";
    if (!/[\t\r\n]/.test(text)) return; // one cell, which the browser pastes
    event.preventDefault();
    // A header, a comment or a quote makes it a whole file, for Python's reader.
    const startsWithWords = cursor.column === 0 && /^\s*[^-+\d\s]/.test(text);
    if (startsWithWords || text.includes('"')) ask({ do: "load", name: "What you pasted", text });
    else pasteCells(text);
  };

  return { grid, add, remove, up, down };
}
