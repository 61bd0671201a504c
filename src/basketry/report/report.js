"use strict";
// Labels reach the page only as text nodes, and reach Plotly only through chartText.

const PAGE_SIZE = 10;
const MOST_DOTS = 1500;
const GRID = 70;
const HOVER_WIDTH = 44;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { labels, sides } = data;
const fields = byId("filters").elements;
const narrow = matchMedia("(max-width: 760px)");

const { count, antecedent_count: ifCount, consequent_count: thenCount } = data.counts;
const numbers = {
  count,
  support: count.map((both) => both / data.baskets),
  confidence: count.map((both, rule) => both / ifCount[rule]),
  lift: count.map((both, rule) => (both * data.baskets) / (ifCount[rule] * thenCount[rule])),
};

// `matching` pass the form, and `listed` are those of them inside the area selected on the scatter.
const view = { column: "lift", descending: true, page: 0, area: null, picked: null, matching: [], listed: [] };

// Text

const whole = new Intl.NumberFormat("en").format;
const threeDigits = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 }).format;
const twoDecimals = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 }).format;
const percent = (share) => (share < 1 && share >= 0.9995 ? ">99.9%" : `${threeDigits(100 * share)}%`);
const itemsOf = (side, rule) => sides[side].items.slice(sides[side].offsets[rule], sides[side].offsets[rule + 1]);

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function chartText(label) {
  const text = label.length > HOVER_WIDTH ? `${label.slice(0, HOVER_WIDTH - 1)}…` : label;
  return text.replace(/[&<>$%]/g, (character) => `&#${character.charCodeAt(0)};`);
}

function hoverText(rule) {
  const [ifs, thens] = Object.keys(sides).map((side) =>
    itemsOf(side, rule).map((item) => chartText(labels[item])).join("<br>+ "));
  const measures = `support ${percent(numbers.support[rule])}, confidence ${percent(numbers.confidence[rule])}`;
  return `${ifs}<br><b>→ ${thens}</b><br>${measures}, lift ${twoDecimals(numbers.lift[rule])}`;
}

// Sorting and filtering

function compareItems({ offsets, items }, a, b) {
  const [lengthA, lengthB] = [offsets[a + 1] - offsets[a], offsets[b + 1] - offsets[b]];
  for (let step = 0; step < lengthA && step < lengthB; step++) {
    const difference = items[offsets[a] + step] - items[offsets[b] + step];
    if (difference) return difference;
  }
  return lengthA - lengthB;
}

const orders = new Map();
function sortedRules() {
  const key = `${view.column} ${view.descending}`;
  if (!orders.has(key)) {
    const [values, side, sign] = [numbers[view.column], sides[view.column], view.descending ? -1 : 1];
    const compare = side ? (a, b) => compareItems(side, a, b) : (a, b) => values[a] - values[b];
    orders.set(key, Array.from(count.keys()).sort((a, b) => sign * compare(a, b) || count[b] - count[a]));
  }
  return orders.get(key);
}

function holdsAny(wanted, onSides) {
  return (rule) => onSides.some(({ offsets, items }) => {
    for (let cell = offsets[rule]; cell < offsets[rule + 1]; cell++) if (wanted[items[cell]]) return true;
    return false;
  });
}

const lowerLabels = labels.map((label) => label.toLowerCase());
function formTests() {
  const tests = [];
  for (const [name, places] of [["support", 2], ["confidence", 2], ["lift", 0]]) {
    // The decimal point moves in the text, since 14 / 100 and the like can land just beside the fraction meant.
    const [digits, exponent] = Number(fields[name].value).toExponential().split("e");
    const least = Number(`${digits}e${exponent - places}`);
    if (least > 0) tests.push((rule) => numbers[name][rule] >= least);
  }
  const onSides = fields.side.value ? [sides[fields.side.value]] : Object.values(sides);
  if (fields.chosen.value) tests.push(holdsAny(labels.map((_, item) => item === Number(fields.chosen.value)), onSides));
  for (const word of fields.search.value.toLowerCase().split(/\s+/).filter(Boolean)) {
    tests.push(holdsAny(lowerLabels.map((label) => label.includes(word)), onSides));
  }
  return tests;
}

function inArea(rule) {
  const within = (value, ends) => value >= Math.min(...ends) && value <= Math.max(...ends);
  return !view.area || (within(numbers.support[rule], view.area.x) && within(numbers.confidence[rule], view.area.y));
}

function refresh() {
  view.matching = formTests().reduce((rules, test) => rules.filter(test), sortedRules());
  view.listed = view.area ? view.matching.filter(inArea) : view.matching;
  view.page = 0;
  if (!view.listed.includes(view.picked)) view.picked = null;
  const total = `${whole(count.length)} ${count.length === 1 ? "rule" : "rules"}`;
  byId("status").textContent = view.listed.length < count.length ? `${whole(view.listed.length)} of ${total}` : total;
  byId("unselect").hidden = !view.area;
  drawTable();
}

// The table is drawn at once, and the scatter when the typing pauses.
let scatterTimer;
function refreshAll() {
  refresh();
  clearTimeout(scatterTimer);
  scatterTimer = setTimeout(drawScatter, 80);
}

function resetFilters() {
  byId("filters").reset();
  view.area = null;
}

function showItem(item) {
  fields.chosen.value = item;
  refreshAll();
}

function pick(rule) {
  if (!view.listed.includes(rule)) {
    view.area = null;
    if (!view.matching.includes(rule)) resetFilters();
    refreshAll();
  }
  view.picked = rule;
  view.page = Math.floor(view.listed.indexOf(rule) / PAGE_SIZE);
  drawTable();
}

// The table

function itemButton(item) {
  const button = element("button", labels[item]);
  button.title = "Show the rules with this item";
  button.onclick = (event) => {
    event.stopPropagation();
    showItem(item);
  };
  return button;
}

function tableRow(rule) {
  const { support, confidence, lift } = numbers;
  const texts = [whole(count[rule]), percent(support[rule]), percent(confidence[rule]), twoDecimals(lift[rule])];
  const itemCells = Object.keys(sides).map((side) => element("td", ...itemsOf(side, rule).map(itemButton)));
  const row = element("tr", ...itemCells, ...texts.map((text) => element("td", text)));
  row.classList.toggle("picked", rule === view.picked);
  row.onclick = () => pick(rule);
  row.onmouseenter = () => placeRing(rule);
  row.onmouseleave = () => placeRing(view.picked);
  return row;
}

function drawTable() {
  const start = view.page * PAGE_SIZE;
  const stop = Math.min(start + PAGE_SIZE, view.listed.length);
  byId("rows").replaceChildren(...view.listed.slice(start, stop).map(tableRow));
  const range = `${whole(start + 1)}–${whole(stop)} of ${whole(view.listed.length)}`;
  byId("page").textContent = stop ? range : "No rule passes these filters.";
  byId("previous").disabled = start === 0;
  byId("next").disabled = stop === view.listed.length;
  for (const heading of document.querySelectorAll("th")) {
    const direction = view.descending ? "descending" : "ascending";
    heading.ariaSort = heading.dataset.column === view.column ? direction : null;
  }
  drawDetail(view.picked);
  placeRing(view.picked);
}

function drawDetail(rule) {
  byId("detail").hidden = rule === null;
  if (rule === null) return;
  const named = (side) => element("b", itemsOf(side, rule).map((item) => labels[item]).join(" + "));
  byId("detail").replaceChildren(
    `Of the ${whole(ifCount[rule])} baskets with `, named("antecedent"),
    `, ${whole(count[rule])} (${percent(numbers.confidence[rule])}) also hold `, named("consequent"),
    `, against ${percent(thenCount[rule] / data.baskets)} of all baskets.`,
  );
}

function download() {
  const list = (side, rule) => `"[${itemsOf(side, rule).map((item) => data.csvLabels[item]).join(", ")}]"`;
  const line = (rule) =>
    [...Object.keys(sides).map((side) => list(side, rule)), ...Object.values(numbers).map((values) => values[rule])];
  const lines = [[...Object.keys(sides), ...Object.keys(numbers)], ...view.listed.map(line)];
  // The byte order mark tells Excel that this is UTF-8.
  const file = new Blob(["\ufeff", lines.join("\n"), "\n"], { type: "text/csv" });
  Object.assign(element("a"), { href: URL.createObjectURL(file), download: "rules.csv" }).click();
}

// The charts

function draw(id, spec, layout = {}) {
  const fitted = { ...data.layout, margin: { l: 8, r: 8, t: 8, b: 8 }, dragmode: false, ...spec.layout, ...layout };
  byId(id).style.height = `${fitted.height}px`;
  return Plotly.react(id, spec.data, structuredClone(fitted), { displayModeBar: false, responsive: true });
}

/** Where a rule lies on the scatter, from 0 to 1 along each axis. */
function position(rule) {
  const along = (value, { range }) => (value - range[0]) / (range[1] - range[0]);
  const { xaxis, yaxis } = data.scatter.layout;
  return [along(Math.log10(numbers.support[rule]), xaxis), along(numbers.confidence[rule], yaxis)];
}

/** The rules to draw, the strongest last. Of a crowd, only the strongest in each cell of a grid could be seen. */
function visible(rules) {
  const { lift } = numbers;
  const best = new Map();
  for (const rule of rules) {
    const [x, y] = position(rule);
    const cell = rules.length > MOST_DOTS ? Math.floor(x * GRID) * GRID + Math.floor(y * GRID) : rule;
    if (!best.has(cell) || lift[rule] > lift[best.get(cell)]) best.set(cell, rule);
  }
  return [...best.values()].sort((a, b) => lift[a] - lift[b]);
}

function dots(rules, marker) {
  const drawn = visible(rules);
  const [x, y] = [numbers.support, numbers.confidence].map((values) => drawn.map((rule) => values[rule]));
  const style = data.scatter.data[0];
  const color = drawn.map((rule) => Math.log(numbers.lift[rule]));
  const size = drawn.length > 400 ? 6 : style.marker.size;
  return { ...style, x, y, customdata: drawn, hovertext: drawn.map(hoverText), marker: marker ?? { ...style.marker, color, size } };
}

async function drawScatter() {
  if (!window.Plotly) return;
  const outside = view.area ? view.matching.filter((rule) => !inArea(rule)) : [];
  const traces = [dots(outside, { color: "#d5dbe0", size: 6 }), dots(view.listed)];
  const outline = ({ x, y }) => ({ type: "rect", x0: x[0], x1: x[1], y0: y[0], y1: y[1], line: { width: 1, dash: "dot" } });
  const { xaxis, yaxis } = data.scatter.layout;
  // On a touch screen a drag must scroll the page.
  const dragging = { dragmode: "select", xaxis: { ...xaxis, fixedrange: false }, yaxis: { ...yaxis, fixedrange: false } };
  byId("thinned").hidden = traces[1].x.length === view.listed.length;
  await draw("scatter", { data: traces, layout: data.scatter.layout }, {
    ...(matchMedia("(pointer: coarse)").matches ? {} : dragging),
    selections: [],
    shapes: view.area ? [outline(view.area)] : [],
  });
  placeRing(view.picked);
}

function placeRing(rule) {
  const [ring, plotArea] = [byId("ring"), byId("scatter").querySelector(".nsewdrag")];
  ring.hidden = rule === null || !plotArea;
  if (ring.hidden) return;
  const [box, frame] = [plotArea, byId("scatter")].map((part) => part.getBoundingClientRect());
  const [x, y] = position(rule);
  ring.style.left = `${box.left - frame.left + x * box.width}px`;
  ring.style.top = `${box.top - frame.top + (1 - y) * box.height}px`;
}

function drawFitted() {
  const { items, graph } = narrow.matches ? data.narrow : data.wide;
  const small = narrow.matches ? { font: { ...data.layout.font, size: 11 } } : {};
  return Promise.all([
    draw("items", items, small),
    draw("sizes", data.sizes, { height: narrow.matches ? 240 : items.layout.height }),
    count.length && draw("graph", graph, small),
  ]);
}

function jumpTo(show, target) {
  if (target === null || target === undefined) return;
  resetFilters();
  refreshAll();
  show(target);
  byId("rules").scrollIntoView({ behavior: "smooth" });
}

async function drawCharts() {
  await drawFitted();
  narrow.onchange = drawFitted;
  if (count.length) {
    await drawScatter();
    byId("items").on("plotly_click", ({ points: [bar] }) => jumpTo(showItem, bar.customdata));
    byId("graph").on("plotly_click", ({ points: [node] }) => jumpTo(node.x ? showItem : pick, node.customdata));
    byId("scatter").on("plotly_click", ({ points: [dot] }) => pick(dot.customdata));
    byId("scatter").on("plotly_afterplot", () => placeRing(view.picked));
    byId("scatter").on("plotly_selected", (event) => {
      if (!event?.range) return;
      view.area = event.range;
      refreshAll();
    });
  }
  document.body.dataset.drawn = "true";
}

// Wiring

const actions = {
  previous: () => (view.page--, drawTable()),
  next: () => (view.page++, drawTable()),
  reset: () => (resetFilters(), refreshAll()),
  unselect: () => ((view.area = null), refreshAll()),
  download,
};
for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
for (const heading of document.querySelectorAll("th")) {
  heading.onclick = () => {
    const { column } = heading.dataset;
    view.descending = column === view.column ? !view.descending : column in numbers;
    view.column = column;
    refresh();
  };
}
labels.forEach((label, item) => fields.chosen.add(new Option(label, item)));
byId("filters").oninput = refreshAll;
byId("filters").onsubmit = (event) => event.preventDefault();
refresh();
// Plotly comes last in the file, so the table can be used while that loads.
addEventListener("DOMContentLoaded", drawCharts);
