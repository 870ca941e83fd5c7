// Draws one panel with Bokeh, and shows the value under the pointer.
// Labels go into the page as text, and never to Bokeh, which would read formulas in them.

const MARKERS = {
  o: "circle", ".": "circle", s: "square", "^": "triangle", D: "diamond", v: "inverted_triangle",
  "<": "square_pin", ">": "triangle_pin", P: "plus", X: "x", "*": "star", h: "hex", p: "circle_dot",
};
const HEIGHT = 250, ROW = 38, AXIS = 30;  // pixels
const darkMode = matchMedia("screen and (prefers-color-scheme: dark)");

function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function themed(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}

// In dark mode, dark colours are lightened until they stand out. Black becomes white.
function visible(colour) {
  if (!darkMode.matches) return colour;
  const rgb = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  const light = (0.3 * rgb[0] + 0.59 * rgb[1] + 0.11 * rgb[2]) / 255;
  const white = Math.max(...rgb) - Math.min(...rgb) < 8 ? 1 - 2 * light : 0.42 - 0.6 * light;
  return `rgb(${rgb.map((one) => Math.round(one + (255 - one) * Math.max(0, white))).join(",")})`;
}

const written = (value, digits = 4) => value.toLocaleString("en", {
  maximumSignificantDigits: Math.max(digits, Math.round(Math.abs(value)).toString().length),
});

// The panel without the hidden learners. Its rows close up, and a linear axis fits what is left.
function without(panel, hidden) {
  let lines = panel.lines.filter((line) => !hidden.has(line.learner)), y = panel.y;
  if (panel.isRows) {
    const rows = [...new Set(lines.map((line) => line.y[0]))];
    lines = lines.map((line) => ({ ...line, y: [-rows.indexOf(line.y[0])] }));
    y = { ...y, limits: [0.65 - Math.max(1, rows.length), 0.75], ticks: [], labels: [] };
  } else if (lines.length < panel.lines.length && !y.isLog) {
    const values = lines.flatMap((line) => line.y)
      .filter((one) => one !== null && one >= y.limits[0] && one <= y.limits[1]);
    const low = Math.min(...values), high = Math.max(...values), room = (high - low) / 10;
    const limits = [Math.max(y.limits[0], low - room), Math.min(y.limits[1], high + room)];
    if (room > 0) y = { ...y, limits, ticks: null };
  }
  return { ...panel, lines, y };
}

function heightOf(panel) {
  return panel.isRows ? (panel.y.limits[1] - panel.y.limits[0]) * ROW + AXIS : HEIGHT;
}

function styleAxis(axis, grid, { ticks, labels }) {
  const ink = themed("--soft");
  axis.setv({
    axis_line_color: ink, major_tick_line_color: ink, minor_tick_line_color: null,
    major_tick_in: 0, major_tick_out: 4, major_label_text_color: ink,
    major_label_text_font_size: "12px", major_label_policy: new Bokeh.NoOverlap({ min_distance: 4 }),
  });
  grid.grid_line_color = themed("--rule");
  if (!ticks) return;
  axis.ticker = grid.ticker = new Bokeh.FixedTicker({ ticks });
  axis.formatter = new Bokeh.CustomJSTickFormatter({
    args: { places: ticks, labels }, code: "return labels[places.indexOf(tick)] ?? ''",
  });
}

const reach = (line, at, sign) => sign * (sign < 0 && line.below || line.margin)[at];

function drawIntervals(plot, panel, line) {
  const known = line.x.map((_, at) => at).filter((at) => line.margin[at] !== null);
  const [along, across] = panel.isRows ? [line.x, line.y] : [line.y, line.x];
  const axis = panel.isRows ? panel.x : panel.y, least = axis.isLog ? axis.limits[0] / 2 : -Infinity;
  const [low, high] = [-1, 1].map((sign) =>
    known.map((at) => Math.max(least, along[at] + reach(line, at, sign))));
  const places = known.map((at) => across[at]), colour = visible(line.colour);
  if (panel.isRows) {
    plot.segment({ x0: low, x1: high, y0: places, y1: places, line_color: colour, line_width: 2 });
  } else if (line.hasBars) {
    plot.segment({ x0: places, x1: places, y0: low, y1: high, line_color: colour, line_width: 1.3 });
  } else {
    const fill_alpha = panel.lines.length > 4 ? 0.1 : 0.2;
    plot.varea({ x: places, y1: low, y2: high, fill_color: colour, fill_alpha });
  }
}

function drawLine(plot, panel, line) {
  const [x, y] = [line.x, line.y].map((values) => values.map((one) => one ?? NaN));
  const line_color = visible(line.colour), line_width = 1.5 * line.width;
  const line_dash = line.dashes.map((length) => Math.round(2 * length));
  if (line.width) plot.line({ x, y, line_color, line_width, line_dash });
  if (!MARKERS[line.marker]) return;
  const marked = (values) => line.marked?.map((at) => values[at]) ?? values;
  plot.scatter({
    x: marked(x), y: marked(y), marker: MARKERS[line.marker], size: panel.isRows ? 9 : 6.5,
    line_color, fill_color: line.isHollow ? themed("--paper") : line_color,
  });
}

function drawCells(plot, cells) {
  const each = (name) => cells.map((cell) => cell[name]), at = { x: each("x"), y: each("y") };
  plot.rect({ ...at, width: 1, height: 1, fill_color: each("colour"), line_color: themed("--paper") });
  plot.text({
    ...at, text: each("text"), text_color: each("ink"), text_align: "center", text_baseline: "middle",
    text_font_size: new Set(at.x).size > 6 ? "9px" : "13px",
  });
}

function plotOf(panel) {
  const plot = Bokeh.Plotting.figure({
    tools: [], toolbar_location: null, sizing_mode: "stretch_width", height: Math.round(heightOf(panel)),
    x_range: panel.x.limits, x_axis_type: panel.x.isLog ? "log" : "linear",
    y_range: panel.y.limits, y_axis_type: panel.y.isLog ? "log" : "linear",
    background_fill_color: null, border_fill_color: null, outline_line_color: null, min_border_right: 14,
  });
  styleAxis(plot.xaxes[0], plot.xgrids[0], panel.x);
  styleAxis(plot.yaxes[0], plot.ygrids[0], panel.y);
  plot.yaxes[0].visible = !panel.isRows;
  const [bottom, top] = panel.y.limits;
  for (const { left, right, colour } of panel.spans) {
    plot.quad({ left, right, bottom, top, color: colour, alpha: darkMode.matches ? 0.35 : 1 });
  }
  for (const { isUpright, at, colour, dashes } of panel.rules) {
    const ends = isUpright ? { x: [at, at], y: panel.y.limits } : { x: panel.x.limits, y: [at, at] };
    drawLine(plot, panel, { ...ends, colour, dashes, width: 0.7 });
  }
  if (panel.cells.length) drawCells(plot, panel.cells);
  panel.lines.filter((line) => line.margin).forEach((line) => drawIntervals(plot, panel, line));
  panel.lines.forEach((line) => drawLine(plot, panel, line));
  return plot;
}

// A point of a line, as the readout and the CSV file give it.
function pointOf(panel, line, at) {
  const value = (panel.isRows ? line.x : line.y)[at], margin = line.margin?.[at] ?? null;
  const place = panel.isRows ? null : line.names?.[at] ?? line.x[at];
  const [low, high] = [-1, 1].map((sign) => margin === null ? null : value + reach(line, at, sign));
  return { measure: (panel.isRows ? panel.x : panel.y).title, place, value, low, high };
}

function reading(panel, line, at) {
  const { measure, place, value, low, high } = pointOf(panel, line, at);
  return [
    line.label,
    place !== null && `${panel.x.title} ${typeof place === "number" ? written(place, 6) : place}`,
    `${measure}: ${written(value)}`,
    low !== null && `95% interval: ${written(low)} to ${written(high)}`,
  ].filter(Boolean).join("\n");
}

// By how many pixels a place misses a bar. On a logarithmic axis, a bar may have no lower end.
function outside(scale, place, low, high) {
  const value = scale.invert(place);
  return value < low ? place - scale.compute(low) : value > high ? place - scale.compute(high) : 0;
}

function nearest(panel, { x_scale, y_scale, bbox }, left, top) {
  let best = { distance: Infinity };
  for (const line of panel.lines.filter((one) => one.label)) {
    line.x.forEach((_, at) => {
      const x = x_scale.compute(line.x[at] ?? NaN), y = y_scale.compute(line.y[at] ?? NaN);
      // A bar is as near as its nearest point. Among rows, the pointer's own row comes first.
      const { low, high } = pointOf(panel, line, at), hasBar = low !== null && (panel.isRows || line.hasBars);
      const dx = hasBar && panel.isRows ? outside(x_scale, left, low, high) : x - left;
      const dy = hasBar && !panel.isRows ? outside(y_scale, top, low, high) : y - top;
      const gap = panel.isRows ? 1000 * Math.abs(dy) + Math.abs(dx) : Math.hypot(dx, dy);
      const distance = gap + Math.hypot(x - left, y - top) / 1000;
      if (distance < best.distance && bbox.contains(x, y)) best = { distance, line, at, x, y };
    });
  }
  return best;
}

function followPointer(box, panel, view) {
  const pointer = element("div", "pointer"), readout = element("div", "readout");
  const show = (isShown) => { pointer.hidden = readout.hidden = !isShown; };
  box.append(pointer, readout);
  show(false);
  box.onpointermove = box.onpointerdown = (event) => {
    const { left, top, width } = box.getBoundingClientRect();
    const { line, at, x, y } = nearest(panel, view.frame, event.clientX - left, event.clientY - top);
    show(line);
    if (!line) return;
    readout.textContent = reading(panel, line, at);
    Object.assign(pointer.style, { left: `${x}px`, top: `${y}px` });
    const start = Math.max(0, Math.min(x - readout.offsetWidth / 2, width - readout.offsetWidth));
    Object.assign(readout.style, { left: `${start}px`, top: `${y - readout.offsetHeight - 14}px` });
  };
  // After a tap it stays, until the finger scrolls or taps elsewhere.
  box.onpointerleave = (event) => event.pointerType === "mouse" && show(false);
  box.onpointercancel = box.onblur = () => show(false);
  box.tabIndex = -1;
}

function labelRows(box, panel) {
  for (const [row, label] of new Map(panel.lines.map((line) => [line.y[0], line.label]))) {
    const text = box.appendChild(element("div", "row-label", label));
    text.style.top = `${(panel.y.limits[1] - row) * ROW - 19}px`;
  }
}

// Returns Bokeh's view, which must be removed before the box is drawn again.
async function drawPanel(box, panel) {
  const canvas = element("div");
  box.replaceChildren(canvas);
  const view = await Bokeh.Plotting.show(plotOf(panel), canvas);
  await view.ready;
  if (panel.isRows) labelRows(box, panel);
  followPointer(box, panel, view);
  return view;
}
