// The tabs, and the chosen view beside the grid. It needs no Python, so an exported page has it too.

import { div, make } from "./dom.js";
import { lifecyclesView } from "./lifecycles.js";
import { addTooltip } from "./marks.js";
import { createStepper } from "./stepper.js";
import { codeView, divergencesView, resultsView } from "./views.js";

const TABS = { lifecycles: "Lifecycles", divergences: "Divergences", results: "Results", code: "Code" };
const EVERYTHING = { top: -Infinity, bottom: Infinity };
const LONG_TRACE = 60; // rows

/** The chosen key if it is drawn, or else the busiest. @param {Picture} picture @param {InView} inView */
function keyToShow({ lifecycles = {}, keys }, { key }) {
  if (key !== null && Object.hasOwn(lifecycles, key)) return key;
  return keys[0] ?? "";
}

/** @param {Result} result @param {InView} inView @param {Band} band @param {Move} [move] @returns {View} */
function viewOf(result, inView, band, move) {
  const { picture, fixed } = result;
  const lifecycles = picture.lifecycles?.[keyToShow(picture, inView)];
  if (inView.view === "lifecycles" && lifecycles) return lifecyclesView(lifecycles, result, band, move);
  if (inView.view === "divergences" && picture.divergences) return divergencesView(picture.divergences, fixed.styles);
  if (inView.view === "results") return resultsView(picture);
  if (inView.view === "code") return codeView(result);
  return { element: make("p", { className: "prose" }, picture.refusal ?? "") };
}

/** @param {import("./grid.js").Grid} grid @param {(changes: Partial<InView>) => void} look @param {Move} [move] */
export function createViewer(grid, look, move) {
  /** @type {View | undefined} */
  let view;
  /** @type {{ result: Result, inView: InView, band: Band } | undefined} */
  let drawn;

  const tabs = Object.entries(TABS).map(([name, label]) => {
    return { name, button: make("button", { role: "tab", onclick: () => look({ view: name }) }, label) };
  });
  const keys = make("select", { "aria-label": "Key" });
  keys.onchange = () => look({ key: keys.value });
  const title = make("span", { className: "title" });
  const bar = div("bar", make("span", { role: "tablist" }, ...tabs.map((tab) => tab.button)), keys, title);
  const content = make("div", { className: "content", onpointerover: addTooltip });
  const stage = make("div", { className: "stage", onscroll: drawTheRest }, grid.element, content);
  const footer = div("footer");
  const stepper = createStepper(showStep, grid.scrollToStep);
  const element = div("viewer", bar, stage, footer, ...stepper.elements);
  new ResizeObserver(drawTheRest).observe(stage);

  /** @param {number} step */
  function showStep(step) {
    view?.showStep?.(step);
    grid.showStep(step);
  }

  /** @param {Result} result @param {InView} inView @param {Band} band */
  function draw(result, inView, band) {
    drawn = { result, inView, band };
    view = viewOf(result, inView, band, move);
    content.replaceChildren(view.element);
    footer.replaceChildren(...(view.footer ?? []));
    if (content.isConnected) view.onAttached?.();
    stepper.show(result);
  }

  function drawTheRest() {
    if (!drawn) return;
    const { result, inView, band } = drawn;
    const isCovered = stage.scrollTop >= band.top && stage.scrollTop + stage.clientHeight <= band.bottom;
    if (!isCovered) draw(result, inView, EVERYTHING);
  }

  /** @param {Result} result @param {InView} inView */
  function show(result, inView) {
    const { picture } = result;
    element.classList.remove("stale");
    element.style.setProperty("--row", `${picture.rowHeight}px`);
    element.dataset.view = inView.view;
    title.textContent = picture.title;
    for (const { name, button } of tabs) button.setAttribute("aria-selected", String(name === inView.view));
    keys.replaceChildren(...picture.keys.map((key) => make("option", { value: key }, `key ${key}`)));
    keys.value = keyToShow(picture, inView);
    keys.hidden = picture.keys.length < 2 || inView.view !== "lifecycles";
    // A long trace is drawn where it is in sight, and the rest once that is scrolled to.
    const isLong = inView.view === "lifecycles" && picture.rows > LONG_TRACE;
    draw(result, inView, isLong ? { top: stage.scrollTop - 100, bottom: stage.scrollTop + innerHeight } : EVERYTHING);
  }

  /** A picture that is not of the current edit stays in sight, but plainly out of date. @param {string} why */
  function markStale(why) {
    element.classList.add("stale");
    title.textContent = why;
  }

  return { element, stepper, show, markStale };
}
