// Draws the charts' marks as SVG. Users' text only ever becomes text nodes and attribute values.

function make(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "role") node.setAttribute(name, value);
    else node[name] = value;
  }
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

function shape(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const name in attributes) if (attributes[name] != null) node.setAttribute(name, attributes[name]);
  node.append(...children);
  return node;
}

const SYMBOLS = { circle: "M-1,0A1,1 0 0 0 1,0A1,1 0 0 0 -1,0", square: "M-1,-1H1V1H-1Z", diamond: "M-1,0L0,-1L1,0L0,1Z" };
const ANCHORS = { left: "start", center: "middle", right: "end" };

/** One mark, in a Vega-Lite style. `x` and `y` turn its coordinates into pixels. */
function drawMark(mark, style, x, y) {
  const [left, top] = [x(mark.x), y(mark.y)];
  const line = { "stroke-width": style.strokeWidth, "stroke-dasharray": style.strokeDash };
  let node;
  if (style.type === "rect") {
    const size = { width: x(mark.x2) - left, height: y(mark.y2) - top };
    const paint = { fill: style.fill ?? "none", "fill-opacity": style.fillOpacity, stroke: style.stroke };
    node = shape("rect", { x: left, y: top, ...size, ...paint, ...line });
  } else if (style.type === "rule") {
    const ends = { x1: left, y1: top, x2: x(mark.x2), y2: y(mark.y2) };
    node = shape("line", { ...ends, stroke: style.color, "stroke-linecap": style.strokeCap, ...line });
  } else if (style.type === "point") {
    const scale = Math.sqrt(style.size) / 2;
    const paint = { fill: style.fill, stroke: style.stroke, "stroke-width": style.strokeWidth / scale };
    const transform = `translate(${left},${top}) scale(${scale})`;
    node = shape("path", { d: SYMBOLS[style.shape] ?? style.shape, transform, ...paint });
  } else {
    const font = { "font-size": style.fontSize, "font-weight": style.fontWeight, "text-anchor": ANCHORS[style.align] };
    const place = { x: left + (style.dx ?? 0), y: top + style.fontSize * 0.35 };
    node = shape("text", { ...place, fill: style.color, stroke: style.stroke, ...line, ...font }, mark.text);
  }
  node.mark = mark;
  return node;
}

/** In the theme's order, bottom layer first. */
function drawMarks(marks, styles, x, y) {
  const layers = new Map(Object.keys(styles).map((name) => [name, []]));
  for (const mark of marks) layers.get(mark.mark).push(drawMark(mark, styles[mark.mark], x, y));
  return [...layers.values()].flat();
}

const scaleOf = (axis) => (value) => ((value - axis.low) / (axis.high - axis.low)) * axis.width;
const pixels = (value) => value;

function drawAxis(axis, top) {
  const ticks = axis.ticks.flatMap(([tick, label]) => {
    const x = scaleOf(axis)(tick);
    return [shape("line", { x1: x, x2: x, y1: top, y2: top + 3 }), shape("text", { x, y: top + 13 }, label)];
  });
  return shape("g", { class: "axis" }, ...ticks);
}

function drawLegend(entries, styles) {
  const samples = entries.map(([name, meaning]) => {
    const style = styles[name];
    const reach = style.type === "rect" ? 5 : 0;
    const mark = style.type === "point" ? { x: 8, y: 7 } : { x: 1, x2: 15, y: 7 - reach, y2: 7 + reach };
    return make("span", {}, shape("svg", { width: 16, height: 14 }, drawMark(mark, style, pixels, pixels)), meaning);
  });
  return make("div", { className: "legend" }, ...samples);
}
