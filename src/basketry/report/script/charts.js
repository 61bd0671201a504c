// The bars and the graph, whose names and marks lead to the table.

// Below these widths, in pixels, a chart has no room for a long name on one line.
const WIDE_FROM = { items: 420, graph: 880 };

function draw(id, spec, layout = {}) {
  const fitted = { ...data.layout, margin: { l: 8, r: 8, t: 8, b: 8 }, dragmode: false, ...spec.layout, ...layout };
  byId(id).style.height = `${fitted.height}px`;
  return Plotly.react(id, spec.data, structuredClone(fitted), { displayModeBar: false, responsive: true });
}

const isWide = (id) => byId(id).clientWidth >= WIDE_FROM[id];
const specOf = (id) => (isWide(id) ? data.wide : data.narrow)[id];

function drawFitted() {
  const drawWithNames = (id) => draw(id, specOf(id), isWide(id) ? {} : { font: { ...data.layout.font, size: 11 } });
  const sideBySide = byId("items").offsetTop === byId("sizes").offsetTop;
  return Promise.all([
    drawWithNames("items"),
    draw("sizes", data.sizes, { height: sideBySide ? specOf("items").layout.height : 240 }),
    count.length && drawWithNames("graph"),
  ]);
}

/** Make a button of each part of a chart. `describe` gives its name, and its action if it has one. */
function makeButtons(chart, curveNumber, parts, describe) {
  parts.forEach((part, pointNumber) => {
    const { name, action } = describe(pointNumber);
    Object.assign(part, { role: "button", ariaLabel: name, ariaDisabled: !action, onclick: action });
    part.classList.toggle("pickable", Boolean(action));
    part.onmouseenter = part.onfocus = () => Plotly.Fx.hover(chart, [{ curveNumber, pointNumber }]);
    part.onmouseleave = part.onblur = () => Plotly.Fx.unhover(chart);
    giveKeys(part, parts, () => action?.());
  });
  shareTabStop(parts);
}

function barButton(bar) {
  const { names, counts, items } = data.bars;
  const name = `${names[bar]}: ${counted(counts[bar], "basket")}, ${percent(counts[bar] / data.baskets)}`;
  return items[bar] === null ? { name: `${name}, in no rule here` } : { name, action: () => showOnlyItem(items[bar]) };
}

function graphButton(curve, point) {
  const { x, customdata } = specOf("graph").data[curve];
  const target = customdata[point];
  if (x[point] === 0) return { name: spokenRule(target), action: () => showRule(target, "center") };
  return { name: `${x[point] < 0 ? "If" : "Then"} ${labels[target]}`, action: () => showOnlyItem(target) };
}

function makeBarButtons() {
  makeButtons("items", 0, [...byId("items").querySelectorAll(".ytick")], barButton);
}

function makeGraphButtons() {
  byId("graph").querySelectorAll(".scatterlayer .trace").forEach((trace, curve) => {
    const { mode } = specOf("graph").data[curve];
    const parts = [...trace.querySelectorAll(mode === "markers" ? ".point" : ".textpoint")];
    makeButtons("graph", curve, parts, (point) => graphButton(curve, point));
  });
}

/** Plotly makes its elements anew as it redraws, and reports clicks on marks itself. */
function connect(id, makeItsButtons, buttonAt) {
  makeItsButtons();
  byId(id).on("plotly_afterplot", makeItsButtons);
  byId(id).on("plotly_click", ({ points: [point] }) => buttonAt(point).action?.());
}

async function startCharts() {
  const [{ x: sizes, y: totals }] = data.sizes.data;
  byId("sizes").ariaLabel += `. ${sizes.map((size, bar) => `Size ${size}: ${counted(totals[bar], "basket")}`).join(". ")}`;
  data.bars.items.forEach((item, bar) => {
    if (item === null) for (const { items } of [data.wide, data.narrow]) items.data[0].hovertext[bar] += ", in no rule here";
  });
  await drawFitted();
  connect("items", makeBarButtons, ({ pointNumber }) => barButton(pointNumber));
  if (count.length) connect("graph", makeGraphButtons, ({ curveNumber, pointNumber }) => graphButton(curveNumber, pointNumber));
}
