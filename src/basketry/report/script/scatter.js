// The scatter, which follows the filters, and the ring that marks one rule on it.

const MOST_DOTS = 1500;
const GRID = 70;
// Above the plot, the colours' key takes no width from it.
const KEY_ON_TOP = { orientation: "h", thickness: 8, len: 0.9, y: 1, yanchor: "bottom", ypad: 2 };

/** Where a rule lies on the scatter, from 0 to 1 along each axis. */
function position(rule) {
  const along = (value, { range }) => (value - range[0]) / (range[1] - range[0]);
  const { xaxis, yaxis } = data.scatter.layout;
  return [along(Math.log10(numbers.support[rule]), xaxis), along(numbers.confidence[rule], yaxis)];
}

const cellOf = count.map((_, rule) => {
  const [x, y] = position(rule);
  return Math.floor(x * GRID) * GRID + Math.floor(y * GRID);
});

/** The rules in each cell of a grid. A cell is smaller than a dot, so they hide one another. */
const crowdsOf = (rules) => Map.groupBy(rules, (rule) => cellOf[rule]);

/** The rules to draw, the strongest last. Of very many, only the strongest of each crowd could be seen. */
function visible(rules, crowds) {
  const { lift } = numbers;
  const strongest = (crowd) => crowd.reduce((best, rule) => (lift[rule] > lift[best] ? rule : best));
  const drawn = rules.length > MOST_DOTS ? Array.from(crowds.values(), strongest) : [...rules];
  return drawn.sort((a, b) => lift[a] - lift[b]);
}

function hoverText(rule, nOthers) {
  const [ifs, thens] = sideTexts(rule, data.hoverLabels, "<br>+ ");
  const note = nOthers ? `<br><i>${counted(nOthers, "more rule")} at this spot</i>` : "";
  return `${ifs}<br><b>→ ${thens}</b><br>${measuresText(rule).replace(", ", "<br>")}${note}`;
}

function dots(rules, crowds, plainMarker) {
  const drawn = visible(rules, crowds);
  const [x, y] = [numbers.support, numbers.confidence].map((values) => drawn.map((rule) => values[rule]));
  const style = data.scatter.data[0];
  const marker = plainMarker ?? {
    ...style.marker,
    color: drawn.map((rule) => Math.log(numbers.lift[rule])),
    size: drawn.length > 400 ? 6 : style.marker.size,
    colorbar: { ...style.marker.colorbar, ...KEY_ON_TOP, title: { ...style.marker.colorbar.title, text: "Lift", side: "top" } },
  };
  const hovertext = drawn.map((rule) => hoverText(rule, crowds.get(cellOf[rule]).length - 1));
  return { ...style, x, y, customdata: drawn, hovertext, marker };
}

async function drawScatter() {
  if (!window.Plotly) return;
  const outside = view.area ? view.matching.filter((rule) => !inArea(rule)) : [];
  const crowds = crowdsOf(view.listed);
  const traces = [dots(outside, crowdsOf(outside), { color: "#d5dbe0", size: 6 }), dots(view.listed, crowds)];
  const outline = ({ x, y }) => ({ type: "rect", x0: x[0], x1: x[1], y0: y[0], y1: y[1], line: { width: 1, dash: "dot" } });
  const { xaxis, yaxis } = data.scatter.layout;
  // On a touch screen a drag must scroll the page.
  const dragging = { dragmode: "select", xaxis: { ...xaxis, fixedrange: false }, yaxis: { ...yaxis, fixedrange: false } };
  byId("thinned").hidden = crowds.size === view.listed.length;
  await draw("scatter", { data: traces, layout: data.scatter.layout }, {
    ...(matchMedia("(pointer: coarse)").matches ? {} : dragging),
    height: 480,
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

async function startScatter() {
  await drawScatter();
  byId("scatter").on("plotly_click", ({ points: [dot] }) => showRule(dot.customdata));
  byId("scatter").on("plotly_afterplot", () => placeRing(view.picked));
  byId("scatter").on("plotly_selected", (event) => {
    if (!event?.range) return;
    selectArea(event.range);
    revealFirstRow();
  });
}
