// What is left of a panel, and of a table's files, while some learners are hidden.

const SETTLING = 0.02;  // the first share of a long curve, which would flatten the rest
const FEW_POINTS = 12;  // with no more, each has a tick

// The axis, narrowed to those of the values that it shows.
function narrowed(axis, values, margin = 0.1) {
  const [there, back] = axis.isLog ? [Math.log, Math.exp] : [Number, Number];
  const within = values.filter((one) => one !== null && one >= axis.limits[0] && one <= axis.limits[1]);
  if (!within.length) return axis;
  const low = there(Math.min(...within)), high = there(Math.max(...within));
  const room = margin * (high - low > 1e-9 * Math.abs(high) ? high - low : Math.abs(high) || 1);
  const limits = [Math.max(axis.limits[0], back(low - room)), Math.min(axis.limits[1], back(high + room))];
  const ticks = axis.isLog ? logTicks(limits) : null;
  return { ...axis, limits, ticks, labels: ticks?.map(tickLabel) };
}

// Bokeh spaces its own ticks evenly if they span less than two decades, which leaves half of the axis bare.
function logTicks([low, high]) {
  const decades = Math.log10(high / low), first = Math.floor(Math.log10(low));
  if (decades < 0.9 || decades > 4) return null;
  const ticks = [0, 1, 2, 3, 4].flatMap((at) => (decades < 2.2 ? [1, 2, 5] : [1, 3]).map((digit) => +`${digit}e${first + at}`));
  return ticks.filter((tick) => low <= tick && tick <= high);
}

// The values of a line that its axis should have room for.
function extentOf(panel, line) {
  const isLong = !panel.x.isLog && line.x.length > 25;
  const start = isLong ? line.x[0] + SETTLING * (line.x.at(-1) - line.x[0]) : -Infinity;
  return line.x.flatMap((x, at) => {
    const { value, low, high } = pointOf(panel, line, at);
    return x < start ? [] : panel.isRows || line.hasBars ? [value, low, high] : [value];
  });
}

// The axis with each tick at a point, so that the values at a tick can be read.
function withTicksAtPoints(axis, lines) {
  const places = [...new Set(lines.filter((line) => line.label).flatMap((line) => line.x))];
  if (axis.isNamed || !places.length || lines.some((line) => line.edges)) return axis;
  const nearest = (tick) => least(places, (place) => Math.abs(place - tick));
  const ticks = [...new Set(places.length > FEW_POINTS ? axis.ticks.map(nearest) : places)].sort((a, b) => a - b);
  return { ...axis, ticks, labels: ticks.map(tickLabel) };
}

// The panel without the hidden learners, or null if nothing is left. Rows close up, and axes fit.
function without(panel, hidden) {
  let lines = panel.lines.filter((line) => !hidden.has(line.learner) && !hidden.has(line.versus));
  let { x, y } = panel;
  const isChanged = lines.length < panel.lines.length;
  if (hidden.has(panel.learner) || (isChanged && !lines.some((line) => line.label))) return null;
  const values = lines.filter((line) => line.learner || line.label).flatMap((line) => [...extentOf(panel, line), line.note?.[1] ?? null]);
  if (panel.isRows) {
    const rows = [...new Set(lines.map((line) => line.y[0]))];
    lines = lines.map((line) => ({ ...line, y: [-rows.indexOf(line.y[0])] }));
    y = { ...y, limits: [0.5 - rows.length, 0.5], ticks: rows.map((_, at) => -at), labels: [] };
    if (isChanged) x = narrowed(x, [...values, ...panel.rules.map((rule) => rule.at)]);
    return { ...panel, lines, x, y };
  }
  if (isChanged) y = narrowed(y, values);
  const end = (some) => Math.max(...some.map((line) => line.x.at(-1) ?? -Infinity));
  if (!x.isNamed && end(lines) < end(panel.lines)) {
    x = { ...narrowed(x, lines.flatMap((line) => line.x), lines.some((line) => line.note) ? 0.2 : 0.03), ticks: x.ticks };
  }
  return { ...panel, lines, x: withTicksAtPoints(x, lines), y };
}

// Returns a function that leaves the hidden rows out of a table, its warnings and its files.
function hiderOf(table) {
  const rows = all("tbody tr", table), [csv, latex] = all(".downloads a", table);
  const textOf = (link) => new TextDecoder().decode(bytesOf(link.href.split(",")[1]));
  const records = textOf(csv).match(/(?:"[^"]*"|[^"\n])*\n/g), lines = textOf(latex).split(/(?<=\n)/);
  const sources = JSON.parse(latex.dataset.rows), whole = [csv.href, latex.href];
  return (hidden) => {
    const isOut = rows.map((row) => all(".learner", row).some((cell) => hidden.has(cell.textContent)));
    const areOut = (some = []) => some.length > 0 && some.every((at) => isOut[at]);
    rows.forEach((row, at) => row.classList.toggle("left-out", isOut[at]));
    for (const note of all(".warning", table)) note.classList.toggle("left-out", areOut(JSON.parse(note.dataset.rows)));
    [csv.href, latex.href] = !isOut.includes(true) ? whole : [
      fileOf("text/csv", records.filter((_, at) => !isOut[at - 1])),
      fileOf("application/x-tex", [
        "% Hidden rows are left out. Any marks and corrections still count them.\n",
        ...lines.filter((_, at) => !areOut(sources[at])),
      ]),
    ];
  };
}
