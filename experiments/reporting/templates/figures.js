// Puts a live figure in the place of each picture: its legend, its panels and its numbers as CSV.

const PAGE = 780;  // pixels: a taller panel is shrunk on paper, so that no page break parts it

function swatch({ colour, dashes, width }, isDark) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.setAttribute("width", 26);
  svg.setAttribute("height", 12);
  const pattern = dashes.map((length) => 2 * length).join(" ");
  svg.innerHTML = `<path d="M0 6H26" stroke="${visible(colour, isDark)}"
    stroke-width="${Math.max(2.5, 1.5 * width)}" stroke-dasharray="${pattern}"/>`;
  return svg;
}

function keyEntry(key, isDark, tag = "span") {
  const entry = element(tag, "", key.label);
  if (key.colour) entry.prepend(swatch(key, isDark));
  return entry;
}

function csvOf(panels) {
  // An apostrophe keeps a spreadsheet from running text as a formula.
  const text = (cell) => `"${cell.replace(/^(?=[\t\r]|\s*[=+\-@])/, "'").replaceAll('"', '""')}"`;
  const field = (cell) => typeof cell === "string" ? text(cell) : cell === null ? "" : +cell.toPrecision(12);
  const rows = panels.flatMap((panel) => panel.lines.filter((line) => line.label).flatMap((line) =>
    pointsOf(panel, line).map(({ measure, place, value, low, high }) =>
      [line.label, measure, panel.isRows ? "" : panel.x.title, place, value, low, high])));
  return ["line,measure,along,at,value,low,high\n", ...rows.map((row) => `${row.map(field).join(",")}\n`)];
}

// A panel's titles around the box of its plot. In a dot chart, each label shares a stripe with its dots.
function framed(panel) {
  const frame = element("div", "panel"), heading = element("p");
  const parts = [element("div", "plot"), element("p", "across", panel.x.title)];
  heading.append(element("b", "", panel.title), panel.title && panel.y.title && ": ", panel.y.title);
  if (!panel.isRows) {
    frame.append(heading, ...parts);
    return frame;
  }
  const labels = [...new Map(panel.lines.map((line) => [line.y[0], line.label])).values()];
  const rows = Object.assign(element("div", "rows"), { style: `--rows: ${labels.length}; --axis: ${AXIS}px` });
  labels.forEach((label, at) => {
    const row = [element("div", at % 2 ? "" : "stripe"), element("div", "row-label", label)];
    rows.append(...row.map((one) => Object.assign(one, { style: `grid-row: ${at + 1}` })));
  });
  rows.append(...parts);
  frame.append(heading, rows);
  return frame;
}

// A legend and a grid of panels, for the screen or for paper.
class Sheet {
  constructor(medium) {
    Object.assign(this, { legend: element("div", "keys"), grid: element("div", "panels"), views: [] });
    this.node = element("div", `for-${medium}`);
    this.node.append(this.legend, this.grid);
  }

  // Takes up the room at once, so that the page does not jump when the plots are drawn.
  layOut(keys, panels, look) {
    const kinds = new Set(panels.map((one) => one.y.title + one.x.title));
    const isWide = panels.length < 2 || panels.some((one) => one.isRows || (one.x.isNamed && one.x.labels.join("").length > 36));
    this.grid.style.setProperty("--across", isWide ? 1 : kinds.size === 3 ? 3 : 2);
    this.views.splice(0).forEach((view) => view.remove());
    this.legend.replaceChildren(...keys);
    this.grid.replaceChildren(...panels.map(framed));
    if (!panels.length) this.grid.append(element("p", "soft", "All that this figure shows involves what is hidden."));
    this.undrawn = all(".plot", this.grid).map((box, at) => ({ box, panel: panels[at], look }));
  }

  // Says whether it finished before the sheet was laid out anew.
  async draw() {
    const own = this.undrawn;
    while (own.length && own === this.undrawn) {
      const { box, panel, look } = own.shift(), view = await drawPanel(box, panel, look);
      own === this.undrawn ? this.views.push(view) : view.remove();
    }
    return own === this.undrawn;
  }
}

class LiveFigure {
  constructor(figure, hidden, keyOf) {
    Object.assign(this, JSON.parse(figure.querySelector("script").textContent));
    Object.assign(this, { figure, hidden, keyOf, screen: new Sheet("screen"), paper: new Sheet("paper") });
    figure.querySelector(".picture").after(this.screen.node, this.paper.node);
    figure.classList.add("live");
    this.csv = Object.assign(element("a", "", "CSV"), { download: `${figure.id.replace("figure-", "")}.csv` });
    if (csvOf(this.panels).length > 1) figure.querySelector(".downloads").append(" ", this.csv);
    // Drawing takes time, so it waits until the figure is about to be seen.
    new IntersectionObserver((entries) => {
      this.isNear = entries.at(-1).isIntersecting;
      if (this.isNear) this.screen.draw();
    }, { rootMargin: "300px" }).observe(figure);
  }

  refresh() {
    this.shown = this.panels.map((panel) => without(panel, this.hidden)).filter(Boolean);
    const isChanged = this.shown.length < this.panels.length
      || this.shown.some((panel, at) => panel.lines.length < this.panels[at].lines.length);
    this.figure.classList.toggle("changed", isChanged);
    this.figure.classList.remove("redrawn");
    URL.revokeObjectURL(this.csv.href);
    this.csv.href = URL.createObjectURL(new Blob(csvOf(this.shown), { type: "text/csv" }));
    const keys = this.keysInUse().filter((key) => !this.hidden.has(key.learner));
    this.paper.layOut(keys.map((key) => keyEntry(key, false)), isChanged ? this.shown : [], { backend: "svg" });
    this.refreshScreen();
  }

  refreshScreen() {
    this.screen.layOut(this.keysInUse().map(this.keyOf), this.shown, { isDark: darkMode.matches });
    if (this.isNear) this.screen.draw();
  }

  // Without the keys to dashes that only hidden lines have, such as a bound's.
  keysInUse() {
    const uses = (panels, key) => panels.some((one) => one.lines.some((line) => `${line.dashes}` === `${key.dashes}`));
    return this.keys.filter((key) => key.learner || uses(this.shown, key) || !uses(this.panels, key));
  }

  // Printing cannot wait for a plot, so a figure that differs from its picture is drawn beforehand.
  async drawForPaper() {
    if (!this.figure.matches(".changed") || !await this.paper.draw()) return;
    for (const panel of this.paper.grid.children) panel.style.setProperty("--fit", Math.min(1, PAGE / panel.offsetHeight));
    this.figure.classList.add("redrawn");
  }
}
