// The table of rules: its rows, its pages, and keeping the right part of it on the screen.

const listing = byId("listing");
const table = listing.querySelector("table");
const motion = matchMedia("(prefers-reduced-motion: reduce)").matches ? "instant" : "smooth";

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

const rulesOnPage = () => view.listed.slice(view.page * PAGE_SIZE, (view.page + 1) * PAGE_SIZE);
const hasPage = (page) => page >= 0 && page * PAGE_SIZE < view.listed.length;

function itemButton(item, side) {
  const button = element("button", labels[item]);
  button.title = "Show the rules with this item";
  button.classList.toggle("sought", view.sought.some((wanted) => wanted[item]));
  button.onclick = (event) => {
    event.stopPropagation();
    showItem(item, side);
  };
  return button;
}

function tableRow(rule) {
  const { support, confidence, lift } = numbers;
  const texts = [whole(count[rule]), percent(support[rule]), percent(confidence[rule]), twoDecimals(lift[rule])];
  const itemCell = (side) => element("td", ...itemsOf(side, rule).map((item) => itemButton(item, side)));
  const row = element("tr", ...Object.keys(sides).map(itemCell), ...texts.map((text) => element("td", text)));
  row.tabIndex = 0;
  row.ariaLabel = spokenRule(rule);
  row.onclick = () => {
    view.picked = rule === view.picked ? null : rule;
    drawPicked();
    revealRow(row);
  };
  // A row also enters a resting pointer, as the page scrolls to another one.
  row.onmousemove = row.onfocus = () => placeRing(rule);
  row.onmouseleave = row.onblur = () => placeRing(view.picked);
  return row;
}

function pageText() {
  const [start, total] = [view.page * PAGE_SIZE, view.listed.length];
  if (total) return `${whole(start + 1)}–${whole(start + rulesOnPage().length)} of ${whole(total)}`;
  if (view.matching.length) return "No rule lies in the selected area.";
  return fields.side.value && passing("").length ? "No rule passes on this side. Try Either." : "No rule passes these filters.";
}

function drawTable() {
  const rules = rulesOnPage();
  const rows = rules.map(tableRow);
  for (const row of rows) giveKeys(row, rows, row.onclick);
  byId("rows").replaceChildren(...rows);
  byId("page").textContent = pageText();
  // A button that is truly disabled would drop the keyboard's focus.
  byId("previous").ariaDisabled = !hasPage(view.page - 1);
  byId("next").ariaDisabled = !hasPage(view.page + 1);
  for (const heading of table.querySelectorAll("th")) {
    const direction = view.descending ? "descending" : "ascending";
    heading.ariaSort = heading.dataset.column === view.column ? direction : null;
  }
  // A rule stays picked only while it has a row.
  if (!rules.includes(view.picked)) view.picked = null;
  listing.style.minHeight = "";
  fitColumns();
  drawPicked();
}

/** Words are broken only when the two sides together have no room for them. */
function fitColumns() {
  table.classList.remove("cramped");
  table.classList.toggle("cramped", table.scrollWidth > listing.clientWidth + 1);
}

function drawPicked() {
  rulesOnPage().forEach((rule, place) => {
    const row = byId("rows").rows[place];
    row.classList.toggle("picked", rule === view.picked);
    row.ariaCurrent = rule === view.picked ? "true" : null;
  });
  drawDetail(view.picked);
  placeRing(view.picked);
}

function drawDetail(rule) {
  byId("detail").hidden = rule === null;
  if (rule === null) return;
  const boxed = (item) => Object.assign(element("b", labels[item]), { className: "item" });
  const named = (side) => itemsOf(side, rule).flatMap((item) => [" + ", boxed(item)]).slice(1);
  byId("detail").replaceChildren(
    `Of the ${counted(ifCount[rule], "basket")} with `, ...named("antecedent"),
    `, ${whole(count[rule])} (${percent(numbers.confidence[rule])}) also hold `, ...named("consequent"),
    `, against ${percent(thenCount[rule] / data.baskets)} of all baskets.`,
  );
}

function turnPage(step) {
  if (!hasPage(view.page + step)) return;
  const { top, height } = listing.getBoundingClientRect();
  view.page += step;
  drawTable();
  // A shorter page could pull the end of the document up, and the pager would slide from under the pointer.
  listing.style.minHeight = `${Math.min(height, innerHeight - Math.max(top, 0))}px`;
  scrollBy(0, listing.getBoundingClientRect().top - Math.max(top, 0));
}

function revealFirstRow() {
  if (listing.getBoundingClientRect().top < 0) listing.scrollIntoView();
}

/** The pager, the headings and the detail float over the rows, and must not cover one that is scrolled to. */
function measureCover() {
  listing.style.setProperty("--covered-top", `${listing.querySelector("nav").offsetHeight + table.tHead.offsetHeight}px`);
  listing.style.setProperty("--covered-bottom", `${byId("detail").offsetHeight + 4}px`);
}

function revealRow(row, block = "nearest") {
  measureCover();
  row.focus({ preventScroll: true });
  row.scrollIntoView({ block, behavior: motion });
}

/** With the filters too, if the screen has room for them and some rows. */
function revealListing() {
  const [card, { top }] = [byId("rules").getBoundingClientRect(), listing.getBoundingClientRect()];
  byId("page").focus({ preventScroll: true });
  if (top >= 0 && top < innerHeight / 2) return;
  (top - card.top < innerHeight / 2 ? byId("rules") : listing).scrollIntoView({ behavior: motion });
}

function download() {
  const file = new Blob([csvOf(view.listed)], { type: "text/csv" });
  Object.assign(element("a"), { href: URL.createObjectURL(file), download: "rules.csv" }).click();
}
