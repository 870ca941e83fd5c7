// Shows the values under the pointer or the finger: of every line at that step, or of one dot.

const SNAP = 6;  // pixels, within which the pointer counts as on a tick

const written = (value, digits = 4) => value.toLocaleString("en", {
  maximumSignificantDigits: Math.max(digits, Math.round(Math.abs(value)).toString().length),
});

// A point of a line, as the readout and the CSV file give it.
function pointOf(panel, line, at) {
  const value = (panel.isRows ? line.x : line.y)[at], margin = line.margin?.[at] ?? null;
  const place = panel.isRows ? null : line.names?.[at] ?? line.x[at];
  const [low, high] = [-1, 1].map((sign) => margin === null ? null : value + reach(line, at, sign));
  return { line, at, measure: (panel.isRows ? panel.x : panel.y).title, place, value, low, high };
}

const pointsOf = (panel, line) => line.x.map((_, at) => pointOf(panel, line, at));

function placeOf({ line, at, place }) {
  if (!line.edges) return typeof place === "number" ? written(place, 6) : place;
  return [...new Set([line.edges[at] + 1, line.edges[at + 1]].map((one) => written(Math.round(one))))].join(" to ");
}

// The nearest dot of the pointer's row.
function dotAt(panel, { x_scale, y_scale }, left, top) {
  const row = Math.round(y_scale.invert(top));
  const dots = panel.lines.filter((line) => line.y[0] === row && line.x[0] !== null).map((line) => pointOf(panel, line, 0));
  const chosen = least(dots, (dot) => Math.abs(x_scale.compute(dot.value) - left));
  return chosen && { chosen, points: [chosen], title: chosen.line.label };
}

// A point of each line that reaches the pointer's step, the highest first.
function linesAt(panel, { x_scale, y_scale }, left, top) {
  const xOf = ({ line, at }) => line.x[at], away = (x, from = left) => Math.abs(x_scale.compute(x) - from);
  const lines = panel.lines.filter((line) => line.label)
    .map((line) => pointsOf(panel, line).filter((point) => point.value !== null));
  const tick = least(panel.x.ticks ?? [], away), target = away(tick) <= SNAP ? tick : x_scale.invert(left);
  const holds = ({ line, at }) => line.edges?.[at] < target && target <= line.edges[at + 1];
  const anchor = lines.flat().find(holds) ?? least(lines.flat(), (one) => away(xOf(one), x_scale.compute(target)));
  if (!anchor) return null;
  const x = xOf(anchor);
  const points = lines.flatMap((own) => {
    if (panel.x.isNamed) return own.filter((one) => Math.round(xOf(one)) === Math.round(x));
    if (!own.length || x < xOf(own[0]) || x > xOf(own.at(-1))) return [];
    return own.find(holds) ?? least(own, (one) => Math.abs(xOf(one) - x));
  }).sort((a, b) => b.value - a.value);
  const chosen = least(points, (one) => Math.hypot(away(xOf(one)), y_scale.compute(one.value) - top));
  return { chosen, points, place: placeOf(anchor), title: `${panel.x.title} ${placeOf(anchor)}` };
}

function intervalOf({ line, value, low, high }) {
  if (low === null) return "";
  return line.below ? `(${written(low)} to ${written(high)})` : `± ${written(high - value, 2)}`;
}

function readingOf(panel, { chosen, points, place, title }, isDark) {
  const hasIntervals = points.some((point) => point.low !== null);
  const rows = points.map((point) => {
    const row = element("div", point === chosen ? "reading chosen" : "reading");
    const own = panel.isRows || placeOf(point) === place ? "" : ` (at ${placeOf(point)})`;
    row.append(
      swatch(point.line, isDark),
      element("span", "", panel.isRows ? "" : point.line.label + own),
      element("span", "number", written(point.value)),
      element("span", "interval soft", intervalOf(point)),
    );
    return row;
  });
  return [element("b", "", title), element("p", "soft", chosen.measure + (hasIntervals ? ", 95% interval" : "")), ...rows];
}

// Puts the readout under what it reads, or over it, so that it covers neither that nor the finger.
function placeBeside(readout, box, x, over, under) {
  const { left, top } = box.getBoundingClientRect(), { clientWidth, clientHeight } = document.documentElement;
  const { offsetWidth: width, offsetHeight: height } = readout, lowest = clientHeight - top - height;
  const y = under <= lowest ? under : top + over >= height ? over - height : Math.max(-top, lowest);
  const start = Math.max(4 - left, Math.min(x - width / 2, clientWidth - 4 - left - width));
  Object.assign(readout.style, { left: `${start}px`, top: `${y}px` });
}

function followPointer(box, panel, { frame }, isDark) {
  const rings = element("div"), readout = element("div", "readout");
  const show = (isShown) => { rings.hidden = readout.hidden = !isShown; };
  box.append(rings, readout);
  show(false);
  box.onpointermove = box.onpointerdown = (event) => {
    const { left, top, height } = box.getBoundingClientRect();
    const found = (panel.isRows ? dotAt : linesAt)(panel, frame, event.clientX - left, event.clientY - top);
    show(found);
    if (!found) return;
    const pixelsOf = ({ line, at }) => [frame.x_scale.compute(line.x[at]), frame.y_scale.compute(line.y[at])];
    rings.replaceChildren(...found.points.map(pixelsOf).filter(([x, y]) => frame.bbox.contains(x, y)).map(([x, y]) =>
      Object.assign(element("div", "pointer"), { style: `left: ${x}px; top: ${y}px` })));
    readout.replaceChildren(...readingOf(panel, found, isDark));
    const [x, y] = pixelsOf(found.chosen);
    placeBeside(readout, box, x, ...(panel.isRows ? [y - 24, y + 24] : [0, height]));
  };
  // After a tap it stays, until the finger scrolls or taps elsewhere.
  box.onpointerleave = (event) => event.pointerType === "mouse" && show(false);
  box.onpointercancel = box.onblur = () => show(false);
  box.tabIndex = -1;
}
