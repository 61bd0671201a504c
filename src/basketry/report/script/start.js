// Connect the controls, and draw the page.

const actions = {
  previous: () => turnPage(-1),
  next: () => turnPage(1),
  unselect: () => selectArea(null),
  reset,
  download,
};
for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
for (const heading of table.querySelectorAll("th")) heading.onclick = () => sortBy(heading.dataset.column);
for (const item of itemsInOrder) fields.chosen.add(new Option(labels[item], item));
byId("filters").oninput = refreshAll;
byId("filters").onsubmit = (event) => event.preventDefault();
// A browser brings what has the focus onto the screen, but not out from under the floating parts of the table.
byId("rows").onkeyup = ({ target, key }) => {
  if (!/^(Tab|Arrow(Up|Down)|Home|End)$/.test(key)) return;
  measureCover();
  target.closest("tr").scrollIntoView({ block: "nearest" });
};
refresh();

// Plotly comes last in the file, so the table can be used while that loads.
addEventListener("DOMContentLoaded", async () => {
  await startCharts();
  if (count.length) await startScatter();
  // A phone changes the window's height as it scrolls, and that needs no redrawing.
  let width = innerWidth;
  addEventListener("resize", () => {
    if (width === innerWidth) return;
    width = innerWidth;
    fitColumns();
    drawFitted();
  });
  document.body.dataset.drawn = "true";
});
