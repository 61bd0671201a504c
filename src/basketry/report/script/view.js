// Which rules are listed and in what order, and the actions that change this.

const PAGE_SIZE = 10;
const FIRST_VIEW = { column: "lift", descending: true, page: 0, area: null, picked: null };

const fields = byId("filters").elements;
// `matching` pass the form, and `listed` are those of them inside the area selected on the scatter.
// `sought` has, for each item that the form asks for, which labels will do.
const view = { ...FIRST_VIEW, sought: [], matching: [], listed: [] };

function sideComparer(side) {
  const ranks = count.map((_, rule) => itemsOf(side, rule).map((item) => rankOf[item]));
  return (a, b) => {
    for (let step = 0; step < ranks[a].length && step < ranks[b].length; step++) {
      const difference = ranks[a][step] - ranks[b][step];
      if (difference) return difference;
    }
    return ranks[a].length - ranks[b].length;
  };
}

const orders = new Map();
function sortedRules() {
  const key = `${view.column} ${view.descending}`;
  if (!orders.has(key)) {
    const [values, sign] = [numbers[view.column], view.descending ? -1 : 1];
    const compare = values ? (a, b) => values[a] - values[b] : sideComparer(view.column);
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

/** The rules that pass the form, with its items on one side or, given none, on either. */
function passing(side) {
  const tests = view.sought.map((wanted) => holdsAny(wanted, side ? [sides[side]] : Object.values(sides)));
  for (const [name, places] of [["support", 2], ["confidence", 2], ["lift", 0]]) {
    // The decimal point moves in the text, since 14 / 100 and the like can land just beside the fraction meant.
    const [digits, exponent] = Number(fields[name].value).toExponential().split("e");
    const least = Number(`${digits}e${exponent - places}`);
    if (least > 0) tests.push((rule) => numbers[name][rule] >= least);
  }
  return tests.reduce((rules, test) => rules.filter(test), sortedRules());
}

function inArea(rule) {
  const within = (value, ends) => value >= Math.min(...ends) && value <= Math.max(...ends);
  return !view.area || (within(numbers.support[rule], view.area.x) && within(numbers.confidence[rule], view.area.y));
}

function refresh() {
  const chosen = fields.chosen.value;
  view.sought = searchedItems(fields.search.value);
  if (chosen) view.sought.push(labels.map((_, item) => item === Number(chosen)));
  view.matching = passing(fields.side.value);
  view.listed = view.area ? view.matching.filter(inArea) : view.matching;
  view.page = 0;
  const total = counted(count.length, "rule");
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

function clearFilters() {
  byId("filters").reset();
  view.area = null;
}

function reset() {
  clearFilters();
  Object.assign(view, FIRST_VIEW);
  refreshAll();
}

function selectArea(area) {
  view.area = area;
  refreshAll();
}

function sortBy(column) {
  view.descending = column === view.column ? !view.descending : column in numbers;
  view.column = column;
  refresh();
  revealFirstRow();
}

/** `side` is where the item was picked. A filter for the other side would hide the very rule that it came from. */
function showItem(item, side) {
  if (fields.side.value !== side) fields.side.value = "";
  fields.chosen.value = item;
  view.picked = null;
  refreshAll();
  revealListing();
}

function showOnlyItem(item) {
  clearFilters();
  showItem(item, "");
}

function showRule(rule, block) {
  if (!view.listed.includes(rule)) {
    if (!view.matching.includes(rule)) clearFilters();
    selectArea(null);
  }
  view.picked = rule;
  view.page = Math.floor(view.listed.indexOf(rule) / PAGE_SIZE);
  drawTable();
  revealRow(byId("rows").querySelector(".picked"), block);
}
