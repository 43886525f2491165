// Charts, as SVG. They know nothing about reports.

const SERIES_COLOURS = 10; // --series-N in style.css

// About five round values within low..high.
function ticks(low, high, steps = null) {
  const rough = (high - low) / 6 || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = steps?.find((s) => s >= rough) ?? [1, 2, 5, 10].map((m) => m * power).find((s) => s >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => +((first + i) * step).toPrecision(12));
}

// series: [{name, points: [[x, y], ...]}]. Hovering a name in the legend picks out its line.
function lineChart(title, xLabel, series) {
  const [width, height, left, right, top, bottom] = [720, 280, 52, 14, 10, 38];
  const points = series.flatMap((s) => s.points);
  const [[x0, x1], [low, high]] = [0, 1].map((axis) => extent(points.map((point) => point[axis])));
  const margin = (high - low) * 0.05 || Math.abs(high) * 0.05 || 1;
  const [y0, y1] = [low - margin, high + margin];
  const x = (v) => left + ((v - x0) / (x1 - x0 || 1)) * (width - left - right);
  const y = (v) => height - bottom - ((v - y0) / (y1 - y0)) * (height - top - bottom);
  const colour = (i) => ({ "--colour": `var(--series-${i % SERIES_COLOURS})` });
  const lines = series.map((s, i) => svg("g", { class: "series", style: colour(i) },
    svg("title", {}, s.name),
    svg("polyline", { points: s.points.map(([a, b]) => `${x(a).toFixed(1)},${y(b).toFixed(1)}`).join(" ") }),
    svg("circle", { cx: x(s.points.at(-1)[0]), cy: y(s.points.at(-1)[1]), r: 2.5 })));
  const pick = (chosen) => lines.forEach((line, i) => line.classList.toggle("dim", chosen !== null && i !== chosen));
  return el("figure", { class: "card chart" },
    el("figcaption", {}, title),
    svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title },
      ticks(y0, y1).map((v) => [
        svg("line", { class: "rule", x1: left, x2: width - right, y1: y(v), y2: y(v) }),
        svg("text", { x: left - 8, y: y(v) + 4, "text-anchor": "end" }, number(v))]),
      ticks(x0, x1).map((v) => svg("text", { x: x(v), y: height - bottom + 16, "text-anchor": "middle" }, number(v))),
      svg("text", { x: (left + width) / 2, y: height - 4, "text-anchor": "middle" }, xLabel),
      lines),
    el("ul", { class: "legend" }, series.map((s, i) =>
      el("li", { style: colour(i), mouseenter: () => pick(i), mouseleave: () => pick(null) },
        el("span", {}, s.name), faint(number(s.points.at(-1)[1]))))));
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
  const pitch = named ? 22 : Math.max(2, Math.min(22, 400 / rowEnds.length));
  const height = rowEnds.length * pitch;
  const across = (seconds) => `${(seconds / span) * 100}%`;
  const clockSteps = span > 6 ? [2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400] : null;
  // The others are drawn over them, and wider, so that one failure shows among thousands of jobs.
  const passedFirst = bars.map((bar, i) => [bar, rows[i]]).sort(([a], [b]) => (b.status === "passed") - (a.status === "passed"));
  return el("div", { class: "card timeline" },
    named && el("ul", {}, bars.map((bar) => el("li", { title: bar.name }, bar.name))),
    svg("svg", { height: height + 20, role: "img", "aria-label": "When each job ran" },
      ticks(0, span, clockSteps).map((t) => [
        svg("line", { class: "rule", x1: across(t), x2: across(t), y2: height + 3 }),
        svg("text", { x: across(t), y: height + 17, "text-anchor": "middle" }, t ? duration(t) : "0")]),
      passedFirst.map(([bar, row]) => svg("rect", {
        class: bar.status, x: across(bar.start - origin), width: across(Math.max(bar.seconds, span / (bar.status === "passed" ? 1000 : 250))),
        y: (row + 0.18) * pitch, height: pitch * 0.64, rx: 2,
      }, svg("title", {}, `${bar.name}: ${bar.status}, ${duration(bar.seconds)}`)))));
}
