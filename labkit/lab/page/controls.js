// The query's controls.

import { div, make } from "./dom.js";

/** @param {Edit} edit */
export function createControls(edit) {
  /** @param {Setting} name @param {string[]} [choices] Without them, a duration is typed. */
  function control(name, choices) {
    const options = choices?.map((choice) => make("option", {}, choice));
    const input = options ? make("select", {}, ...options) : make("input", { className: "duration" });
    if (options) input.onchange = () => edit({ [name]: input.value });
    else input.oninput = () => edit({ [name]: input.value }, name);
    const caption = make("span", {}, name);
    return { name, input, caption, label: make("label", {}, caption, input) };
  }

  const kind = control("kind", ["tumbling", "hopping", "session", "difference"]);
  kind.caption.textContent = "window";
  const [size, slide, offset] = [control("size"), control("slide"), control("offset")];
  const controls = [kind, size, slide, offset, control("delay"), control("lateness")];
  controls.push(control("report", ["final", "transient"]), control("clock", ["rows", "ticks"]));
  const flush = make("input", { type: "checkbox" });
  flush.onchange = () => edit({ flush: flush.checked });
  const flushLabel = make("label", {}, make("span", {}, "flush"), flush);

  return {
    element: div("bar", ...controls.map(({ label }) => label), flushLabel),
    /** @param {string} name */
    input: (name) => controls.find((each) => each.name === name)?.input,
    /** @param {Draft} draft */
    show(draft) {
      for (const { name, input } of controls) {
        if (input.value !== draft[name]) input.value = draft[name];
      }
      flush.checked = draft.flush;
      size.caption.textContent = draft.kind === "session" ? "gap" : "size";
      slide.label.hidden = draft.kind !== "hopping";
      offset.label.hidden = !["tumbling", "hopping"].includes(draft.kind);
    },
  };
}
