// Changes to the trace's rows. Each gives a copy, since Undo keeps the old rows. Places count from 0.

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @type {(rows: Row[], row: number, column: number, text: string) => Row[]} */
export const withCell = (rows, row, column, text) => rows.with(row, rows[row].with(column, text));

/** @type {(rows: Row[], from: number, to: number) => Row[]} */
export const withRowMoved = (rows, from, to) => rows.toSpliced(from, 1).toSpliced(to, 0, rows[from]);

/** The new row is like the one above it. @param {Row[]} rows @param {number} above */
export function withRowAdded(rows, above) {
  const [time, key, , , partition, arrival] = rows[above] ?? ["0", "A", "", "", "", ""];
  return rows.toSpliced(above + 1, 0, [time, key || "A", "1", "", partition, arrival]);
}

/** Adds rows as needed. @param {Row[]} rows @param {number} top @param {number} left @param {Row[]} block */
export function withBlock(rows, top, left, block) {
  const changed = [...rows];
  block.forEach((cells, down) => {
    const row = rows[top + down] ?? ["", "A", "1", "", "", ""];
    changed[top + down] = row.toSpliced(left, cells.length, ...cells);
  });
  return changed;
}
