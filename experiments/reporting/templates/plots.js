// Draws one panel with Bokeh.
// Labels go into the page as text, and never to Bokeh, which would read formulas in them.

const MARKERS = {
  o: "circle", ".": "circle", s: "square", "^": "triangle", D: "diamond", v: "inverted_triangle",
  "<": "square_pin", ">": "triangle_pin", P: "plus", X: "x", "*": "star", h: "hex", p: "circle_dot",
};
const AXIS = 30;  // pixels under the rows of a dot chart
const darkMode = matchMedia("screen and (prefers-color-scheme: dark)");

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const least = (things, sizeOf) => things.reduce((a, b) => sizeOf(b) < sizeOf(a) ? b : a, things[0]);
const bytesOf = (base64) => Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
const fileOf = (type, lines) => `data:${type};charset=utf-8,${encodeURIComponent(lines.join(""))}`;

function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

// In dark mode, dark colours are lightened until they stand out. Black becomes white.
function visible(colour, isDark) {
  if (!isDark) return colour;
  const rgb = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  const light = (0.3 * rgb[0] + 0.59 * rgb[1] + 0.11 * rgb[2]) / 255;
  const white = Math.max(...rgb) - Math.min(...rgb) < 8 ? 1 - 2 * light : 0.42 - 0.6 * light;
  return `rgb(${rgb.map((one) => Math.round(one + (255 - one) * Math.max(0, white))).join(",")})`;
}

function tickLabel(value) {
  const [size, suffix] = [[1e9, "G"], [1e6, "M"], [1e3, "k"]].find(([one]) => Math.abs(value) >= one) ?? [1, ""];
  return `${+(+value.toFixed(12) / size).toPrecision(4)}${suffix}`.replace(/^-/, "−");
}

function styleAxis(axis, grid, { ticks, labels }, { soft: ink, rule }) {
  axis.setv({
    axis_line_color: ink, major_tick_line_color: ink, minor_tick_line_color: null,
    major_tick_in: 0, major_tick_out: 4, major_label_text_color: ink,
    major_label_text_font_size: "12px", major_label_policy: new Bokeh.NoOverlap({ min_distance: 4 }),
  });
  grid.grid_line_color = rule;
  if (ticks) axis.ticker = grid.ticker = new Bokeh.FixedTicker({ ticks });
  axis.formatter = new Bokeh.CustomJSTickFormatter(ticks
    ? { args: { places: ticks, labels }, code: "return labels[places.indexOf(tick)] ?? ''" }
    : { code: `return (${tickLabel})(tick)` });
}

const reach = (line, at, sign) => sign * (sign < 0 && line.below || line.margin)[at];

function drawIntervals(plot, panel, line, { isDark }) {
  const known = line.x.map((_, at) => at).filter((at) => line.margin[at] !== null);
  const [along, across] = panel.isRows ? [line.x, line.y] : [line.y, line.x];
  const axis = panel.isRows ? panel.x : panel.y, floor = axis.isLog ? axis.limits[0] / 2 : -Infinity;
  const [low, high] = [-1, 1].map((sign) =>
    known.map((at) => Math.max(floor, along[at] + reach(line, at, sign))));
  const places = known.map((at) => across[at]), colour = visible(line.colour, isDark);
  if (panel.isRows) {
    plot.segment({ x0: low, x1: high, y0: places, y1: places, line_color: colour, line_width: 2 });
  } else if (line.hasBars) {
    plot.segment({ x0: places, x1: places, y0: low, y1: high, line_color: colour, line_width: 1.3 });
  } else {
    const fill_alpha = panel.lines.length > 4 ? 0.1 : 0.2;
    plot.varea({ x: places, y1: low, y2: high, fill_color: colour, fill_alpha });
  }
}

function drawLine(plot, panel, line, { isDark, paper }) {
  const [x, y] = [line.x, line.y].map((values) => values.map((one) => one ?? NaN));
  const line_color = visible(line.colour, isDark), line_width = 1.5 * line.width;
  const line_dash = line.dashes.map((length) => Math.round(2 * length));
  if (line.width) plot.line({ x, y, line_color, line_width, line_dash });
  if (line.note) {
    const [x, y, text] = line.note.map((one) => [one]);
    plot.text({ x, y, text, text_color: line_color, text_baseline: "middle", text_font_size: "11px" });
  }
  if (!MARKERS[line.marker]) return;
  const marked = (values) => line.marked?.map((at) => values[at]) ?? values;
  plot.scatter({
    x: marked(x), y: marked(y), marker: MARKERS[line.marker], size: panel.isRows ? 9 : 6.5,
    line_color, fill_color: line.isHollow ? paper : line_color,
  });
}

function drawCells(plot, cells, { paper }) {
  const each = (name) => cells.map((cell) => cell[name]), at = { x: each("x"), y: each("y") };
  plot.rect({ ...at, width: 1, height: 1, fill_color: each("colour"), line_color: paper });
  plot.text({
    ...at, text: each("text"), text_color: each("ink"), text_align: "center", text_baseline: "middle",
    text_font_size: new Set(at.x).size > 6 ? "9px" : "13px",
  });
}

function plotOf(panel, look) {
  const plot = Bokeh.Plotting.figure({
    tools: [], toolbar_location: null, sizing_mode: "stretch_both", output_backend: look.backend ?? "canvas",
    x_range: panel.x.limits, x_axis_type: panel.x.isLog ? "log" : "linear",
    y_range: panel.y.limits, y_axis_type: panel.y.isLog ? "log" : "linear",
    background_fill_color: null, border_fill_color: null, outline_line_color: null, min_border_right: 14,
    ...(panel.isRows && { min_border_top: 0, min_border_bottom: AXIS, min_border_left: 10 }),
  });
  styleAxis(plot.xaxes[0], plot.xgrids[0], panel.x, look);
  styleAxis(plot.yaxes[0], plot.ygrids[0], panel.y, look);
  plot.yaxes[0].visible = !panel.isRows;
  const [bottom, top] = panel.y.limits;
  for (const { left, right, colour } of panel.spans) {
    plot.quad({ left, right, bottom, top, color: colour, alpha: look.isDark ? 0.35 : 1 });
  }
  for (const { isUpright, at, colour, dashes } of panel.rules) {
    const ends = isUpright ? { x: [at, at], y: panel.y.limits } : { x: panel.x.limits, y: [at, at] };
    drawLine(plot, panel, { ...ends, colour, dashes, width: 0.7 }, look);
  }
  if (panel.cells.length) drawCells(plot, panel.cells, look);
  panel.lines.filter((line) => line.margin).forEach((line) => drawIntervals(plot, panel, line, look));
  panel.lines.forEach((line) => drawLine(plot, panel, line, look));
  return plot;
}

// Returns Bokeh's view, which must be removed along with the box.
async function drawPanel(box, panel, look) {
  const style = getComputedStyle(box), canvas = box.appendChild(element("div", "canvas"));
  const theme = ["paper", "soft", "rule"].map((name) => [name, style.getPropertyValue(`--${name}`).trim()]);
  const view = await Bokeh.Plotting.show(plotOf(panel, { ...look, ...Object.fromEntries(theme) }), canvas);
  await view.ready;
  followPointer(box, panel, view, look.isDark);
  return view;
}
