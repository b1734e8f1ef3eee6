// Elements and charts. Series differ in dash and marker as well as colour, so they read in greyscale.

const COLOURS = ["#0b4f9e", "#b34700"];
const FRAME = { width: 540, height: 290, left: 56, right: 116, top: 12, bottom: 42 };

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity));
  return node;
}

const element = (name, attributes = {}, ...children) => fill(document.createElement(name), attributes, children);
const shape = (name, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);

// Round values that cover low..high.
function ticks(low, high, smallest = 0) {
  const rough = (high - low || 1) / 5;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(smallest, [1, 2, 5, 10].find((factor) => factor * unit >= rough) * unit);
  const first = Math.floor(low / step);
  const count = Math.max(2, Math.ceil(high / step) - first + 1);
  return Array.from({ length: count }, (_, index) => Number(((first + index) * step).toPrecision(6)));
}

// Axes are { name, ticks, format }. Returns the picture, and functions from values to pixels.
function frame(title, across, up) {
  const { width, height, left, right, top, bottom } = FRAME;
  const scale = (axis, from, to) => (value) =>
    from + ((value - axis.ticks[0]) / (axis.ticks.at(-1) - axis.ticks[0])) * (to - from);
  const x = scale(across, left, width - right);
  const y = scale(up, height - bottom, top);
  const label = (axis, value) => String(axis.format ? axis.format(value) : value);
  const svg = shape(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title },
    up.ticks.map((value) => [
      shape("line", { x1: left, x2: width - right, y1: y(value), y2: y(value), stroke: "#e3e6ea" }),
      shape("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, label(up, value)),
    ]),
    across.ticks.map((value) =>
      shape("text", { x: x(value), y: height - bottom + 17, "text-anchor": "middle" }, label(across, value)),
    ),
    shape("text", { x: (left + width - right) / 2, y: height - 5, "text-anchor": "middle" }, across.name),
    shape("text", { transform: `translate(12 ${(top + height - bottom) / 2}) rotate(-90)`, "text-anchor": "middle" }, up.name),
  );
  return { svg, x, y };
}

function marker(index, x, y) {
  const colour = COLOURS[index % 2];
  const paint = { stroke: colour, fill: index < 2 ? colour : "#fff", "stroke-width": 1.5 };
  return index % 2
    ? shape("rect", { x: x - 3.5, y: y - 3.5, width: 7, height: 7, ...paint })
    : shape("circle", { cx: x, cy: y, r: 3.8, ...paint });
}

function legend(index, mark, name) {
  const [x, y] = [FRAME.width - FRAME.right + 18, FRAME.top + 10 + 20 * index];
  return [mark(x, y), shape("text", { x: x + 10, y: y + 4 }, name)];
}

// `series` maps names to lists of [x, y].
function drawLines({ svg, x, y }, series) {
  [...series].forEach(([name, points], index) => {
    const path = points.map(([across, up]) => `${x(across)},${y(up)}`).join(" ");
    const dash = index < 2 ? "none" : "5 4";
    fill(svg, {}, [
      shape("polyline", { points: path, fill: "none", stroke: COLOURS[index % 2], "stroke-width": 1.8, "stroke-dasharray": dash }),
      points.map(([across, up]) => marker(index, x(across), y(up))),
      legend(index, (across, up) => marker(index, across, up), name),
    ]);
  });
  return svg;
}

function byIteration(title, unit, series) {
  const points = [...series.values()].flat();
  const range = (at) => [Math.min, Math.max].map((end) => end(...points.map((point) => point[at])));
  const axes = [{ name: "iteration", ticks: ticks(...range(0), 1) }, { name: unit, ticks: ticks(...range(1)) }];
  return drawLines(frame(title, ...axes), series);
}

const guide = (x1, y1, x2, y2) => shape("line", { x1, y1, x2, y2, stroke: "#1b1f24", "stroke-dasharray": "6 4" });

function reliability(title, series) {
  const chart = frame(title, { name: "confidence", ticks: ticks(0, 1) }, { name: "share right", ticks: ticks(0, 1) });
  chart.svg.append(guide(chart.x(0), chart.y(0), chart.x(1), chart.y(1)));
  return drawLines(chart, series);
}

// Points are [confidence, uncertainty, right]; right is null without gold labels.
function scatter(title, points, settings) {
  const power = (value) => Math.log10(Math.max(value, 1e-10));
  const up = { name: "uncertainty", ticks: [-10, -8, -6, -4, -2, 0], format: (value) => (value ? `1e${value}` : 1) };
  // Most confidences are close to 1, so that axis counts nines.
  const nines = (value) => -Math.log10(Math.max(1 - value, 1e-5));
  const format = (count) => (1 - 10 ** -count).toFixed(count);
  const { svg, x, y } = frame(title, { name: "confidence", ticks: [0, 1, 2, 3, 4, 5], format }, up);
  const dot = (cx, cy) => shape("circle", { cx, cy, r: 2, fill: COLOURS[0], opacity: 0.45 });
  const cross = (cx, cy) => shape("path", { d: `M${cx - 3} ${cy - 3}l6 6m0 -6l-6 6`, stroke: "#5c2400" });
  const judged = points.some((point) => point[2] !== null);
  const [confidence, uncertainty] = [x(nines(settings.sigma_confidence)), y(power(settings.sigma_uncertainty))];
  return fill(svg, {}, [
    points.map(([across, value, right]) => (right === false ? cross : dot)(x(nines(across)), y(power(value)))),
    guide(confidence, y(-10), confidence, y(0)),
    guide(x(0), uncertainty, x(5), uncertainty),
    judged ? [legend(0, dot, "right"), legend(1, cross, "wrong")] : [],
  ]);
}

// `columns` maps headings to functions of a row.
function table(name, rows, columns) {
  if (!rows.length) return element("p", { class: "note" }, "None.");
  const readers = Object.values(columns);
  const align = (read) => (typeof read(rows[0]) === "number" ? { class: "number" } : {});
  const fractional = new Set(readers.filter((read) => align(read).class && rows.some((row) => read(row) % 1)));
  const show = (read, row) => (fractional.has(read) ? read(row).toFixed(1) : (read(row) ?? ""));
  const head = element("tr", {}, Object.entries(columns).map(([title, read]) => element("th", { scope: "col", ...align(read) }, title)));
  const body = rows.map((row) => element("tr", {}, readers.map((read) => element("td", align(read), show(read, row)))));
  return element("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": name }, element("table", {}, head, body));
}
