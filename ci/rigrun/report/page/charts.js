// Charts, as SVG. They know nothing about reports.

const SERIES_COLOURS = 10; // --series-N in style.css
const DASHES = ["none", "8 5", "2 4", "12 4 2 4"];
const MARKERS = 5; // on each curve

// Round values within low..high.
function ticks(low, high, steps = null, most = 6) {
  const rough = (high - low) / most || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = steps?.find((s) => s >= rough) ?? [1, 2, 5, 10].map((m) => m * power).find((s) => s >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => +((first + i) * step).toPrecision(12));
}

// Axes around series of {name, note, colour, dash, draw(x, y), valueAt(stop)}, drawn at the width that they get.
// The pointer and the arrow keys move a cursor among `stops`; `describe` names one, and the legend then has the values there.
// In the legend, pointing at a name picks out its series, and a click hides it.
function plot({ title, height, xLabel, yLabel, xRange: [x0, x1], yRange: [y0, y1], stops, describe }, series) {
  const [left, right, top, bottom] = [yLabel ? 72 : 52, 14, 10, 38];
  let [width, at] = [720, null];
  const x = (v) => +(left + ((v - x0) / (x1 - x0 || 1)) * (width - left - right)).toFixed(1);
  const y = (v) => +(height - bottom - ((v - y0) / (y1 - y0 || 1)) * (height - top - bottom)).toFixed(1);
  const style = (s) => ({ "--colour": `var(--series-${s.colour % SERIES_COLOURS})`, "--dash": s.dash ?? "none" });
  const groups = series.map((s) => svg("g", { class: "series", style: style(s) }));
  const notes = series.map((s) => faint(s.note));
  const [axes, cursor] = [svg("g"), svg("line", { class: "cursor", y1: top, y2: height - bottom, visibility: "hidden" })];
  const readout = el("output", { class: "faint" });
  function moveTo(index) {
    at = index === null ? null : Math.max(0, Math.min(stops.length - 1, index));
    fill(cursor, at === null ? { visibility: "hidden" } : { visibility: "visible", x1: x(stops[at]), x2: x(stops[at]) }, []);
    readout.textContent = at === null ? "" : describe(stops[at]);
    series.forEach((s, i) => (notes[i].textContent = at === null || !s.valueAt ? s.note : s.valueAt(stops[at])));
  }
  function point({ clientX }) {
    const across = clientX - drawing.getBoundingClientRect().left;
    const distance = (stop) => Math.abs(x(stop) - across);
    moveTo(stops.reduce((best, stop, i) => (distance(stop) < distance(stops[best]) ? i : best), 0));
  }
  function press(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    moveTo((at ?? stops.length - 1) + step);
  }
  const drawing = svg("svg", {
    height, tabindex: 0, role: "img", "aria-label": `${title}. The arrow keys read its values.`, pointermove: point, pointerdown: point, keydown: press,
    focus: () => moveTo(at ?? Infinity), blur: () => moveTo(null), pointerleave: () => document.activeElement === drawing || moveTo(null),
  }, axes, cursor, groups);
  function draw() {
    axes.replaceChildren(svg("g", {},
      ticks(y0, y1).map((v) => [
        svg("line", { class: "rule", x1: left, x2: width - right, y1: y(v), y2: y(v) }),
        svg("text", { x: left - 8, y: y(v) + 4, "text-anchor": "end" }, number(v))]),
      ticks(x0, x1, null, width < 480 ? 4 : 6).map((v) => svg("text", { x: x(v), y: height - bottom + 16, "text-anchor": "middle" }, number(v))),
      svg("text", { x: (left + width) / 2, y: height - 4, "text-anchor": "middle" }, xLabel),
      yLabel && svg("text", { transform: `translate(12 ${(top + height - bottom) / 2}) rotate(-90)`, "text-anchor": "middle" }, yLabel)));
    series.forEach((s, i) => { groups[i].replaceChildren(); fill(groups[i], {}, [svg("title", {}, s.name), s.draw(x, y)]); });
  }
  draw();
  new ResizeObserver(() => { width = drawing.clientWidth || width; draw(); }).observe(drawing);
  const pick = (chosen) => () => groups.forEach((group, i) => group.classList.toggle("dim", chosen !== null && i !== chosen));
  const key = (s, i) => el("button", {
    style: style(s), "aria-pressed": "true", mouseenter: pick(i), mouseleave: pick(null),
    click({ currentTarget }) { currentTarget.ariaPressed = !groups[i].classList.toggle("off"); pick(null)(); },
  }, svg("svg", { class: "series", width: 26, height: 6 }, svg("line", { x2: 26, y1: 3, y2: 3 })), el("span", {}, s.name), notes[i]);
  return el("figure", { class: "card chart" },
    el("figcaption", {}, title), drawing, el("div", { class: "legend" }, readout, series.map(key)));
}

const stopsOf = (series) => distinct(series.flatMap((s) => s.points.map(([a]) => a))).sort((a, b) => a - b);
const extents = (series) => [0, 1].map((axis) => extent(series.flatMap((s) => s.points.map((point) => point[axis]))));
const polyline = (points, x, y) => svg("polyline", { points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") });

// series: [{name, look, points: [[x, y], ...]}]. Each look below 40 has its own colour and dash.
// The markers of each curve are at other steps than the others', so that curves which coincide all show.
function lineChart(title, xLabel, series) {
  const [xRange, [low, high]] = extents(series);
  const margin = (high - low) * 0.05 || Math.abs(high) * 0.05 || 1;
  const frame = { title, height: 280, xLabel, xRange, yRange: [low - margin, high + margin], stops: stopsOf(series), describe: (a) => `${xLabel} ${count(a)}` };
  return plot(frame, series.map(({ name, look, points }, i) => {
    const marked = Array.from({ length: MARKERS }, (_, n) => points[Math.floor(((n + i / series.length) / MARKERS) * points.length)]);
    const values = new Map(points);
    return {
      name, colour: look, dash: DASHES[(look + Math.floor(look / SERIES_COLOURS)) % DASHES.length], note: number(points.at(-1)[1]),
      valueAt: (a) => (values.has(a) ? number(values.get(a)) : "–"),
      draw: (x, y) => [polyline(points, x, y), distinct([...marked, points.at(-1)]).map(([a, b]) => svg("circle", { cx: x(a), cy: y(b), r: 2.2 }))],
    };
  }));
}

// points: [[x, y], ...], with y from 0 to top. A y of null is unknown, and leaves a gap.
function sparkline(title, points, top) {
  const [width, height] = [120, 28];
  const [first, last] = extent(points.map(([a]) => a));
  const x = (v) => +(2 + ((v - first) / (last - first || 1)) * (width - 4)).toFixed(1);
  const y = (v) => +(height - 2 - (v / (top || 1)) * (height - 4)).toFixed(1);
  const stretches = [[]];
  for (const point of points) point[1] === null ? stretches.push([]) : stretches.at(-1).push(point);
  return svg("svg", { class: "series", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title },
    stretches.map((own) => own.length > 1 ? polyline(own, x, y) : own.map(([a, b]) => svg("circle", { cx: x(a), cy: y(b), r: 1 }))));
}

// The points that no other matches on both axes, from right to left. Of equal points, the first stands.
function paretoFront(points) {
  const front = [];
  for (const point of [...points].sort((a, b) => b[0] - a[0] || b[1] - a[1])) {
    if (!front.length || point[1] > front.at(-1)[1]) front.push(point);
  }
  return front;
}

// series: [{name, colour, points: [[x, y, {name, sound}], ...]}]. More is better on both axes. Only sound points can be on a front.
function paretoChart(title, xLabel, yLabel, series) {
  const [xRange, yRange] = extents(series).map(([low, high]) => [Math.min(0, low), Math.max(0, high * 1.05)]);
  const describe = (stop) => series.flatMap((s) => s.points.filter(([a]) => a === stop))
    .map(([a, b, { name }]) => `${name}: ${number(b)} at ${number(a)}`).slice(0, 3).join("; ");
  return plot({ title, height: 340, xLabel, yLabel, xRange, yRange, stops: stopsOf(series), describe }, series.map(({ name, colour, points }) => {
    const front = new Set(paretoFront(points.filter((point) => point[2].sound)));
    const dot = (point, x, y) => {
      const [a, b, about] = point;
      return svg("circle", { class: front.has(point) ? "front" : about.sound ? "behind" : "unsound", cx: x(a), cy: y(b), r: front.has(point) ? 3.2 : 2.6 },
        svg("title", {}, `${about.name}\n${number(b)} ${yLabel}\n${number(a)} ${xLabel}`));
    };
    const draw = (x, y) => [polyline([...front], x, y), [...points.filter((point) => !front.has(point)), ...front].map((point) => dot(point, x, y))];
    return { name, colour, note: `${count(front.size)} of ${count(points.length)} on the front`, draw };
  }));
}

// bars: [{name, start, seconds, status}]. A few get a named row each; many share as few rows as they can.
function timeline(bars) {
  bars.sort((a, b) => a.start - b.start);
  const named = bars.length <= 40;
  const rowEnds = [];
  const rows = bars.map((bar) => {
    const free = named ? -1 : rowEnds.findIndex((end) => end <= bar.start);
    const row = free < 0 ? rowEnds.length : free;
    rowEnds[row] = bar.start + bar.seconds;
    return row;
  });
  const origin = bars[0].start;
  const span = extent(rowEnds)[1] - origin || 1;
  const isPhone = matchMedia("(max-width: 700px)").matches;
  const pitch = named ? (isPhone ? 36 : 22) : Math.max(2, Math.min(22, 400 / rowEnds.length));
  const [height, thickness] = [rowEnds.length * pitch, pitch * (named && isPhone ? 0.36 : 0.64)];
  const across = (seconds) => `${(seconds / span) * 100}%`;
  const clockSteps = span > 6 ? [2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400] : null;
  // The others are drawn over them, and wider, so that one failure shows among thousands of jobs.
  const passedFirst = bars.map((bar, i) => [bar, rows[i]]).sort(([a], [b]) => (b.status === "passed") - (a.status === "passed"));
  return el("div", { class: "card timeline" },
    named && el("ul", {}, bars.map((bar) => el("li", { title: bar.name }, bar.name))),
    svg("svg", { height: height + 20, role: "img", "aria-label": "When each job ran" },
      ticks(0, span, clockSteps, isPhone ? 4 : 6).map((t) => [
        svg("line", { class: "rule", x1: across(t), x2: across(t), y2: height + 3 }),
        svg("text", { x: across(t), y: height + 17, "text-anchor": "middle" }, t ? duration(t) : "0")]),
      passedFirst.map(([bar, row]) => svg("rect", {
        class: bar.status, x: across(bar.start - origin), width: across(Math.max(bar.seconds, span / (bar.status === "passed" ? 1000 : 250))),
        y: (row + 0.82) * pitch - thickness, height: thickness, rx: 2,
      }, svg("title", {}, `${bar.name}: ${bar.status}, ${duration(bar.seconds)}`)))));
}
