// Undo and redo.

/** @param {Python} python */
export function createHistory({ state, update }) {
  /** @type {Record<"past" | "future", Draft[]>} */
  const { past, future } = { past: [], future: [] };
  let lastTypedIn = "";

  /** @type {Edit} */
  function edit(changes, typingIn = "") {
    if (!typingIn || typingIn !== lastTypedIn) past.push(state().draft);
    lastTypedIn = typingIn;
    future.length = 0;
    update({ draft: { ...state().draft, ...changes } });
  }

  /** @param {Draft[]} from @param {Draft[]} to */
  function travel(from, to) {
    const draft = from.pop();
    if (!draft) return;
    to.push(state().draft);
    lastTypedIn = "";
    update({ draft });
  }

  return { past, future, edit, undo: () => travel(past, future), redo: () => travel(future, past) };
}
