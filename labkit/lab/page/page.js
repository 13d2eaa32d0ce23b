// The lab as an exported page: every view and the step slider, with nothing to edit.

function showPage(fixed, draft, shown) {
  let sight = { view: VIEWS[0], key: null };
  document.body.classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
  const editor = createEditor(null);
  const look = (changes) => viewer.show(shown, (sight = { ...sight, ...changes }));
  const viewer = createViewer({ fixed: () => fixed, editor: editor.element, look });
  document.body.append(make("div", { className: "labkit" }, viewer.element));
  editor.show(draft.rows);
  look({});
}
