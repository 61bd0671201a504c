// The report's data, and its rules as text. A rule is a row number, and an item is a place in `labels`.
// Labels reach the page only as text nodes. Plotly gets only `hoverLabels`, which come escaped.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { labels, sides } = data;

const { count, antecedent_count: ifCount, consequent_count: thenCount } = data.counts;
const numbers = {
  count,
  support: count.map((both) => both / data.baskets),
  confidence: count.map((both, rule) => both / ifCount[rule]),
  lift: count.map((both, rule) => (both * data.baskets) / (ifCount[rule] * thenCount[rule])),
};

/** Plain numbers by value, and then names whatever their case and accents, with "egg 2" before "egg 10". */
function alphabetical() {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const values = labels.map((label) => (/^-?\d+(\.\d+)?$/.test(label) ? Number(label) : Infinity));
  // The collator reads decimals as whole numbers, and would put "1.5 l" before "1.25 l".
  const texts = labels.map((label) => label.trim().replace(/(?<=\d\.)\d+/g, (decimals) => decimals.padEnd(9, "0")));
  return Array.from(labels.keys()).sort((a, b) => values[a] - values[b] || compare(texts[a], texts[b]));
}

const itemsInOrder = alphabetical();
const rankOf = new Int32Array(labels.length);
itemsInOrder.forEach((item, rank) => (rankOf[item] = rank));

function itemsOf(side, rule) {
  const { offsets, items } = sides[side];
  return items.slice(offsets[rule], offsets[rule + 1]).sort((a, b) => rankOf[a] - rankOf[b]);
}

const whole = new Intl.NumberFormat("en").format;
// Halves round as in Python, which writes the findings and the bars.
const rounded = (digits) => new Intl.NumberFormat("en", { ...digits, roundingMode: "halfEven" }).format;
const threeDigits = rounded({ minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const twoDecimals = rounded({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
const percent = (share) => (share < 1 && share >= 0.9995 ? ">99.9%" : `${threeDigits(100 * share)}%`);
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

function sideTexts(rule, names, joiner) {
  return Object.keys(sides).map((side) => itemsOf(side, rule).map((item) => names[item]).join(joiner));
}

function measuresText(rule) {
  const { support, confidence, lift } = numbers;
  return `support ${percent(support[rule])}, confidence ${percent(confidence[rule])}, lift ${twoDecimals(lift[rule])}`;
}

function spokenRule(rule) {
  const [ifs, thens] = sideTexts(rule, labels, " and ");
  return `If ${ifs}, then ${thens}: ${measuresText(rule)}`;
}

function csvOf(rules) {
  const line = (rule) => [
    ...sideTexts(rule, data.csvLabels, ", ").map((items) => `"[${items}]"`),
    ...Object.values(numbers).map((values) => values[rule]),
  ];
  // The byte order mark tells Excel that this is UTF-8.
  return `\ufeff${[[...Object.keys(sides), ...Object.keys(numbers)], ...rules.map(line)].join("\n")}\n`;
}
