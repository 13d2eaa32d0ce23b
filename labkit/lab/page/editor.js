// The grid of rows. Its lines are level with the timelines' steps.

const COLUMNS = ["time", "key", "value", "batch", "partition", "arrival"];
const ALWAYS = 4; // the other columns show only if some row has a cell there

/** `host` gives rows(), setRows(rows) and load(name, text). With none, the grid is read-only. */
function createEditor(host) {
  const body = make("tbody");
  const head = make("tr", {}, make("th", {}, "row"), ...COLUMNS.map((name) => make("th", {}, name)));
  const element = make("div", { className: "editor" }, make("table", {}, make("thead", {}, head), body));
  const cell = (row, column) => body.rows[row]?.cells[column + 1].firstChild;
  let at = [0, 0];
  let entered = ""; // what the current cell held when it got the focus
  const shown = () => [...head.cells].findLastIndex((th) => !th.hidden);

  function line(row) {
    const cells = COLUMNS.map((name, column) => {
      const input = make("input", { "aria-label": `Row ${row + 1} ${name}`, readOnly: !host, spellcheck: false });
      if (name === "key") input.placeholder = "tick";
      input.onfocus = () => {
        [at, entered] = [[row, column], input.value];
        input.select();
      };
      input.oninput = () => change((rows) => void (rows[row][column] = input.value), `${row}:${column}`);
      return make("td", {}, input);
    });
    return make("tr", {}, make("th", {}, row + 1), ...cells);
  }

  function focus(row) {
    const input = cell(Math.min(Math.max(row, 0), body.rows.length - 1), at[1]);
    input?.focus();
    input?.select();
  }

  /** `edit` changes a copy of the rows, and may return the row to go to. Typing in one place is undone as one. */
  function change(edit, typingIn) {
    const rows = host.rows().map((row) => [...row]);
    const next = edit(rows);
    host.setRows(rows, typingIn);
    if (next !== undefined) focus(next);
  }

  const current = (rows) => Math.min(at[0], rows.length - 1);
  const shift = (by) =>
    change((rows) => {
      const to = Math.min(Math.max(current(rows) + by, 0), rows.length - 1);
      rows.splice(to, 0, ...rows.splice(current(rows), 1));
      return to;
    });
  const actions = {
    add: () =>
      change((rows) => {
        const [time, key, , , ...rest] = rows[current(rows)] ?? ["0", "A", "", "", "", ""];
        const row = current(rows) + 1;
        rows.splice(row, 0, [time, key || "A", "1", "", ...rest]);
        return row;
      }),
    remove: () =>
      change((rows) => {
        const row = current(rows);
        rows.splice(row, 1);
        return row;
      }),
    up: () => shift(-1),
    down: () => shift(1),
  };

  body.onkeydown = (event) => {
    const withAlt = { ArrowUp: actions.up, ArrowDown: actions.down, Enter: actions.add, Delete: actions.remove };
    const plain = { ArrowUp: () => focus(at[0] - 1), ArrowDown: () => focus(at[0] + 1), Enter: () => focus(at[0] + 1) };
    if (host) plain.Escape = () => cell(...at).value !== entered && change((rows) => void (rows[at[0]][at[1]] = entered));
    const action = (event.altKey && host ? withAlt : plain)[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  };

  body.onpaste = (event) => {
    const text = event.clipboardData.getData("text/plain").replace(/[\r\n]+$/, "");
    if (!host || !/[\t\r\n]/.test(text)) return;
    event.preventDefault();
    // A header, a comment or a quote makes it a whole file, for Python's reader.
    if (text.includes('"') || (at[1] === 0 && /^\s*[^-+\d\s]/.test(text))) return host.load("What you pasted", text);
    const lines = text.split(/\r\n|\r|\n/).map((each) => each.split(text.includes("\t") || at[1] ? "\t" : ","));
    if (lines.some((cells) => cells.slice(shown() - at[1]).some(Boolean))) {
      return host.notify("What you pasted has more columns than fit here. Paste it with a header: time, key, value.");
    }
    change((rows) => {
      lines.forEach((cells, down) => {
        const row = (rows[at[0] + down] ??= ["", "A", "1", "", "", ""]);
        cells.slice(0, shown() - at[1]).forEach((value, right) => (row[at[1] + right] = value.trim()));
      });
    });
  };

  return {
    element,
    actions,
    show(rows) {
      while (body.rows.length > rows.length) body.lastChild.remove();
      while (body.rows.length < rows.length) body.append(line(body.rows.length));
      rows.forEach((row, down) =>
        row.forEach((text, column) => {
          if (cell(down, column).value !== text) cell(down, column).value = text;
        }),
      );
      for (let column = ALWAYS; column < COLUMNS.length; column++) {
        const unused = !rows.some((row) => row[column]) && !(at[1] === column && body.matches(":focus-within"));
        for (const { cells } of [head, ...body.rows]) if (cells[column + 1].hidden !== unused) cells[column + 1].hidden = unused;
      }
      const widest = (column, most) => Math.min(Math.max(3, ...rows.map((row) => row[column].length)), most);
      element.style.setProperty("--digits", widest(0, 21));
      element.style.setProperty("--letters", widest(1, 8));
      element.style.setProperty("--figures", widest(2, 10));
    },
    cell: (place) => cell(...place.split(":").map(Number)),
  };
}
