// Draws each chart to the width that it has, wrapping labels so that none is cut and the plot keeps its room.
const dataOf = (element) => JSON.parse(element.querySelector(":scope > script").textContent);
const config = JSON.parse(document.getElementById("config").textContent);
const views = {};
const latest = {};
const LINE_HEIGHT = 12;
const LABEL_SHARE = 0.42;
const MIN_CELL_WIDTH = 44;
const ruler = document.createElement("canvas").getContext("2d");

function widthOf(text, size = 11) {
  ruler.font = `${size}px ${config.font}`;
  return ruler.measureText(text).width;
}

function wrap(text, width, size) {
  const lines = [""];
  const pieces = String(text).split(/(?<=[ _/-])/).flatMap((word) => (widthOf(word, size) > width ? [...word] : word));
  for (const piece of pieces) {
    if (lines.at(-1) && widthOf((lines.at(-1) + piece).trimEnd(), size) > width) lines.push("");
    lines[lines.length - 1] += piece;
  }
  return lines.map((line) => line.trim());
}

function fitToWidth(spec, available) {
  const encodings = (channel) => spec.layer.map((layer) => layer.encoding?.[channel]).filter((found) => found?.field);
  const isLabel = (encoding) => ["nominal", "ordinal"].includes(encoding.type);
  const rows = [spec, ...spec.layer].flatMap(({ data }) => data?.values ?? []);
  const labelsOf = ({ field, scale }) => scale?.domain ?? [...new Set(rows.map((row) => row[field]).filter((value) => value != null))];
  let width = available;
  let labelWidth = 50;

  const rowLabels = encodings("y").filter(isLabel);
  if (rowLabels.length) {
    // Labels go in as data, never as part of an expression.
    const labels = labelsOf(rowLabels[0]).map(String);
    const lines = labels.map((label) => wrap(label, Math.min(340, LABEL_SHARE * available)));
    spec.params = [...(spec.params ?? []), { name: "labels", value: labels }, { name: "lines", value: lines }];
    const own = "(lines[indexof(labels, '' + datum.value)] || [datum.label])";
    const offset = { expr: `${-LINE_HEIGHT / 2} * (length(${own}) - 1)` };
    for (const y of rowLabels.filter(({ axis }) => axis !== null)) {
      y.axis = { ...y.axis, labelExpr: own, labelLineHeight: LINE_HEIGHT, labelOffset: offset, labelLimit: 0 };
    }
    labelWidth = Math.max(0, ...lines.flat().map((line) => widthOf(line))) + 15;
    const tallest = Math.max(1, ...lines.map((label) => label.length));
    spec.height = Math.max(spec.height, labels.length * (tallest * LINE_HEIGHT + 6));
  }

  for (const x of encodings("x").filter(isLabel)) {
    const labels = labelsOf(x).map(String);
    // A table of cells cannot be squeezed, so it scrolls.
    if (rowLabels.length) width = Math.max(available, labelWidth + labels.length * MIN_CELL_WIDTH);
    const words = labels.flatMap((label) => (x.axis?.labelExpr ? label.split(" ") : label));
    const isCrowded = Math.max(0, ...words.map((word) => widthOf(word))) + 6 > (width - labelWidth) / labels.length;
    if (isCrowded && rowLabels.length) x.axis = { orient: x.axis?.orient ?? "bottom", labelAngle: -90, labelLimit: 0 };
    else if (isCrowded) x.axis = { labelAngle: 0, ...x.axis, labelOverlap: "greedy" };
  }
  for (const x of encodings("x")) {
    if (typeof x.title === "string") x.title = wrap(x.title, width - labelWidth - 20, 12);
    if (!isLabel(x) && x.axis !== null) {
      x.axis = { tickCount: Math.max(2, Math.min(6, Math.floor((width - labelWidth) / 70))), labelOverlap: "greedy", ...x.axis };
    }
  }
  for (const y of encodings("y")) if (typeof y.title === "string") y.title = wrap(y.title, spec.height, 12);

  for (const color of [...encodings("color"), ...encodings("shape")].filter(({ legend, type }) => legend !== null && type !== "quantitative")) {
    const entry = Math.max(0, ...labelsOf(color).map((label) => widthOf(label))) + 32;
    const room = width - labelWidth;
    color.legend = { ...color.legend, columns: Math.max(1, Math.floor(room / entry)), labelLimit: 0 };
    if (entry > room) Object.assign(color.legend, { orient: "bottom", labelLimit: 0, labelExpr: `split(replace(datum.label, regexp('(.{1,${Math.floor(room / 7)}})( |$)', 'g'), '$1\\n'), '\\n')` });
  }
  return { ...spec, width, autosize: { type: "fit-x", contains: "padding" } };
}

// A chart inside a folded block has no width of its own yet, but must be ready to print.
function roomFor(element) {
  const closed = element.closest("details:not([open])");
  if (closed) closed.open = true;
  const width = element.clientWidth;
  if (closed) closed.open = false;
  return width;
}

async function drawCharts() {
  for (const element of document.querySelectorAll(".chart")) {
    const width = roomFor(element);
    if (!width || Number(element.dataset.width) === width) continue;
    element.dataset.width = width;
    const spec = dataOf(element.parentElement);
    const { name } = element.dataset;
    for (const { data } of [spec, ...spec.layer]) if (data) data.values = latest[name]?.[data.name] ?? data.values;
    const options = { config, renderer: "svg", actions: false };
    views[name] = (await vegaEmbed(element, fitToWidth(spec, width), options)).view;
    await new Promise((next) => setTimeout(next));
  }
}

// Gives a chart the rows that its controls have computed.
function refill(name, sets) {
  latest[name] = sets;
  if (!views[name]) return;
  for (const [set, rows] of Object.entries(sets)) views[name].data(set, rows);
  views[name].resize().runAsync();
}
