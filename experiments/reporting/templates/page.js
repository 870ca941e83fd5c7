// Sorts tables, hides learners, and unpacks Bokeh. Without it the page keeps its pictures.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const hidden = new Set(), figures = [], switches = element("div", "keys");
const learners = new Set(all("td.learner").map((cell) => cell.textContent));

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
  const entry = element(isSwitch ? "button" : "span", "", key.label);
  if (key.colour) entry.prepend(swatch(key));
  if (!isSwitch) return entry;
  entry.setAttribute("aria-pressed", !hidden.has(key.learner));
  entry.onclick = () => {
    const legend = entry.parentElement, place = [...legend.children].indexOf(entry);
    const before = legend.getBoundingClientRect().top;
    hidden.delete(key.learner) || hidden.add(key.learner);
    refresh();
    scrollBy(0, legend.getBoundingClientRect().top - before);  // tables above have changed in length
    legend.children[place].focus();
  };
  return entry;
}

function refresh() {
  const keys = figures.flatMap((figure) => figure.keys);
  const own = (learner) => keys.find((key) => key.learner === learner) ?? { learner, label: learner };
  switches.replaceChildren(...(learners.size > 1 ? [...learners].map(own).map(keyOf) : []));
  for (const row of all("tbody tr")) {
    row.classList.toggle("left-out", all(".learner", row).some((cell) => hidden.has(cell.textContent)));
  }
  figures.forEach((figure) => figure.refresh());
}

async function unpackLibrary() {
  const packed = atob(document.getElementById("library").textContent);
  const stream = new Blob([Uint8Array.from(packed, (byte) => byte.charCodeAt(0))]).stream();
  const source = await new Response(stream.pipeThrough(new DecompressionStream("gzip"))).text();
  document.head.append(element("script", "", source));
}

for (const heading of all("th")) {
  heading.replaceChildren(element("button", "", heading.textContent));
  heading.onclick = () => sortBy(heading);
}
document.getElementById("controls").after(switches);
document.getElementById("controls").hidden = false;
const plotted = all("figure > script").map((script) => script.parentElement);
if (plotted.length) await unpackLibrary();
figures.push(...plotted.map((figure) => new LiveFigure(figure, hidden, keyOf)));
darkMode.onchange = refresh;
refresh();
