// Puts a live figure in the place of each picture: its legend, its panels and its numbers as CSV.

function swatch({ colour, dashes, width, marker }) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.setAttribute("width", 26);
  svg.setAttribute("height", 12);
  const pattern = dashes.map((length) => 2 * length).join(" ");
  svg.innerHTML = `<path d="M0 6H26" stroke="${visible(colour)}"
    stroke-width="${Math.max(2.5, 1.5 * width)}" stroke-dasharray="${pattern}"/>`;
  return svg;
}

function csvOf(panels) {
  // An apostrophe keeps a spreadsheet from running text as a formula.
  const text = (cell) => `"${cell.replace(/^(?=[\t\r]|\s*[=+\-@])/, "'").replaceAll('"', '""')}"`;
  const field = (cell) => typeof cell === "string" ? text(cell) : cell === null ? "" : +cell.toPrecision(12);
  const rows = panels.flatMap((panel) => panel.lines.filter((line) => line.label).flatMap((line) =>
    line.x.map((_, at) => {
      const { measure, place, value, low, high } = pointOf(panel, line, at);
      return [line.label, measure, panel.isRows ? "" : panel.x.title, place, value, low, high];
    })));
  const lines = rows.map((row) => row.map(field).join(","));
  return rows.length && ["line,measure,along,at,value,low,high", ...lines, ""].join("\n");
}

class LiveFigure {
  constructor(figure, hidden, keyOf) {
    Object.assign(this, JSON.parse(figure.querySelector("script").textContent));
    Object.assign(this, { hidden, keyOf, views: [], drawing: Promise.resolve() });
    this.legend = element("div", "keys");
    this.boxes = this.panels.map(() => element("div", "plot"));
    const grid = element("div", "panels"), kinds = new Set(this.panels.map((one) => one.y.title + one.x.title));
    const isWide = this.panels.length === 1 || this.panels[0].x.labels.join("").length > 36;
    grid.style.setProperty("--across", isWide ? 1 : kinds.size === 3 ? 3 : 2);
    grid.append(...this.panels.map((panel, at) => this.framed(panel, this.boxes[at])));
    figure.querySelector(".picture").after(this.legend, grid);
    figure.classList.add("live");
    this.offerNumbers(figure);
    // Drawing takes time, so it waits until the figure is about to be seen.
    new IntersectionObserver((entries) => {
      this.isNear = entries.at(-1).isIntersecting;
      this.draw();
    }, { rootMargin: "300px" }).observe(figure);
  }

  framed(panel, box) {
    const frame = element("div", "panel"), heading = element("p");
    heading.append(element("b", "", panel.title), panel.title && panel.y.title && ": ", panel.y.title);
    frame.append(heading, box, element("p", "across", panel.x.title));
    return frame;
  }

  offerNumbers(figure) {
    const csv = csvOf(this.panels), link = element("a", "", "CSV");
    if (!csv) return;
    link.download = `${figure.id.replace("figure-", "")}.csv`;
    link.href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
    figure.querySelector(".downloads").append(" ", link);
  }

  refresh() {
    this.legend.replaceChildren(...this.keys.map(this.keyOf));
    this.shown = this.panels.map((panel) => without(panel, this.hidden));
    this.shown.forEach((panel, at) => { this.boxes[at].style.height = `${heightOf(panel)}px`; });
    this.isStale = true;
    this.draw();
  }

  draw() {
    this.drawing = this.drawing.then(async () => {
      if (!this.isNear || !this.isStale) return;
      this.isStale = false;
      this.views.forEach((view) => view.remove());
      this.views = await Promise.all(this.shown.map((panel, at) => drawPanel(this.boxes[at], panel)));
    });
  }
}
