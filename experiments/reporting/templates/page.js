// Sorts tables, hides learners, and unpacks Bokeh. Without it the page keeps its pictures.

const hidden = new Set(), figures = [], switches = element("div", "keys");
const learners = new Set(all("td.learner").map((cell) => cell.textContent));
const hiders = all(".table").map(hiderOf), notice = document.getElementById("hiding");

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const text = (row) => row.cells[heading.cellIndex].textContent;
  const value = (row) => Number(text(row).split(" ± ")[0].replace(/^< .*/, "0").replaceAll(",", ""));
  const isEmpty = (row) => text(row) === "";
  const order = (a, b) => value(a) - value(b) || text(a).localeCompare(text(b), "en", { numeric: true });
  body.append(...[...body.rows].sort((a, b) => isEmpty(a) - isEmpty(b) || sign * order(a, b)));
  all("th", heading.parentElement).forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
}

// An entry of a legend. That of a learner hides it, or shows it again.
function keyOf(key) {
  const isSwitch = key.learner && learners.size > 1;
  const entry = keyEntry(key, darkMode.matches, isSwitch ? "button" : "span");
  if (!isSwitch) return entry;
  entry.setAttribute("aria-pressed", !hidden.has(key.learner));
  entry.onclick = () => {
    const legend = entry.parentElement;
    hidden.delete(key.learner) || hidden.add(key.learner);
    keeping(legend, refresh);
    const own = [...legend.children].find((one) => one.textContent === key.label);
    own.focus({ preventScroll: true });
  };
  return entry;
}

// Makes a change without moving `anchor` on the screen, though tables above it change in length.
function keeping(anchor, change) {
  const before = anchor.getBoundingClientRect().top;
  change();
  scrollBy(0, anchor.getBoundingClientRect().top - before);
}

function refreshSwitches() {
  const keys = figures.flatMap((figure) => figure.keys);
  const own = (learner) => keys.find((key) => key.learner === learner) ?? { learner, label: learner };
  switches.replaceChildren(...(learners.size > 1 ? [...learners].map(own).map(keyOf) : []));
}

async function refresh() {
  refreshSwitches();
  notice.hidden = !hidden.size;
  notice.firstElementChild.textContent = `${hidden.size} of ${learners.size} hidden.`;
  for (const name of all("#learners + dl dt")) name.classList.toggle("left-out", hidden.has(name.textContent));
  for (const figure of all("figure:not(.live)")) figure.classList.toggle("changed", hidden.size > 0);
  hiders.forEach((hide) => hide(hidden));
  figures.forEach((figure) => figure.refresh());
  for (const figure of figures) await figure.drawForPaper();
}

// A table that has to scroll gathers the names of each row in the one cell that stays in view.
function fit(scroller) {
  scroller.classList.remove("narrow");
  scroller.classList.toggle("narrow", scroller.scrollWidth > scroller.clientWidth);
}

async function unpackLibrary() {
  const stream = new Blob([bytesOf(document.getElementById("library").textContent)]).stream();
  const source = await new Response(stream.pipeThrough(new DecompressionStream("gzip"))).text();
  document.head.append(element("script", "", source));
}

for (const heading of all("th")) {
  heading.replaceChildren(element("button", "", heading.textContent));
  heading.onclick = () => sortBy(heading);
}
const fitTables = () => all(".table .scroll").forEach(fit);
fitTables();
addEventListener("resize", fitTables);
addEventListener("toggle", fitTables, true);
notice.querySelector("button").onclick = () => {
  hidden.clear();
  keeping(all("h2, h3").find((one) => one.getBoundingClientRect().top > 0) ?? switches, refresh);
};
document.getElementById("controls").after(switches);
document.getElementById("controls").hidden = false;
const plotted = all("figure > script").map((script) => script.parentElement);
if (plotted.length) await unpackLibrary();
figures.push(...plotted.map((figure) => new LiveFigure(figure, hidden, keyOf)));
darkMode.onchange = () => {
  refreshSwitches();
  figures.forEach((figure) => figure.refreshScreen());
};
refresh();
