// What history adds: each gated metric's trend within its noise band, and whether a failure is new, known or flaky.

const MARK_COLOURS = { new: "failed", known: "skipped", flaky: "flaky" };
const markBadge = (mark) => mark && el("span", { class: `badge mark ${MARK_COLOURS[mark]}` }, mark);
const markOf = (job, test) => (test.place.job ? job && Object.hasOwn(job.failed_tests, test.name) && job.failed_tests[test.name] : job?.mark);
const regressedMetrics = (job) => Object.keys(job?.checks ?? {}).filter((metric) => job.checks[metric].regressed);
const trendId = (job, metric) => `trend:${job.suite}/${job.name}/${job.hardware}/${metric}`;

function chartLinks(job) {
  const isWorse = Object.values(job?.differences ?? {}).some(({ verdict }) => verdict === "regression");
  return [regressedMetrics(job).map((metric) => el("a", { href: addressOf({ at: trendId(job, metric) }) }, `chart of ${metric}`)),
    isWorse && el("a", { href: addressOf({ at: idOf("Against the baseline") }) }, "comparison")];
}

function trendChart(title, { past = [], past_runs = [], samples, level, margin = 0, better, regressed, accepted }) {
  const points = past.map((value, i) => [i - past.length, value]);
  const gated = level !== undefined;
  const [low, high] = extent([...past, ...samples, ...(gated ? [level - margin, level + margin] : [])]);
  const room = (high - low) * 0.1 || Math.abs(high) * 0.05 || 1;
  const first = -Math.max(past.length, 6);
  const dots = (x, y, some, r) => some.map(([a, b]) => svg("circle", { cx: x(a), cy: y(b), r }, svg("title", {}, describe(a))));
  const band = (x, y) => [
    svg("rect", { class: "band", x: x(first), width: x(0) - x(first), y: y(level + margin), height: y(level - margin) - y(level + margin) }),
    polyline([[first, level], [0, level]], x, y)];
  function describe(back) {
    const [started, commits] = past_runs.at(back) ?? [];
    return back ? [number(past.at(back)), started && moment(started), commits].filter(Boolean).join(" · ") : `${samples.map(number).join(", ")} · this run`;
  }
  const stops = [...points.map(([back]) => back), 0];
  return plot({ title: `${title} (${better} is better)`, height: 170, stops, describe, xLabel: "runs, counted from this one", xRange: [first, 0], yRange: [low - room, high + room] }, [
    gated && { name: accepted === undefined ? "Level and noise band" : "Accepted level and noise band", colour: 8, note: `${number(level)} ± ${number(+margin.toPrecision(3))}`, draw: band },
    { name: "Earlier runs", colour: 0, note: count(past.length), draw: (x, y) => [polyline([...points, [0, samples[0]]], x, y), dots(x, y, points, 1.6)] },
    { name: regressed ? "This run: regression" : gated ? "This run" : "This run: not gated yet", colour: regressed ? 3 : gated ? 2 : 6,
      note: samples.map(number).join(", "), draw: (x, y) => dots(x, y, samples.map((value) => [0, value]), 3.2) },
  ].filter(Boolean));
}

function trends({ jobs }) {
  const name = jobNamer(jobs);
  const checks = jobs.flatMap((job) => Object.entries(job.checks).map(([metric, check]) => ({ title: `${name(job)}: ${metric}`, id: trendId(job, metric), check })));
  const drawn = checks.filter(({ check }) => check.past || check.regressed).sort((a, b) => !a.check.regressed - !b.check.regressed);
  const waiting = checks.filter(({ check }) => check.level === undefined);
  const holder = el("div", { class: "stack" });
  return checks.length > 0 && el("div", { class: "stack" },
    drawn.length > 0 && el("div", {}, holder, pager(holder, drawn, ({ title, id, check }) => fill(trendChart(title, check), { id }, []),
      Math.max(4, jobs.flatMap(regressedMetrics).length))),
    waiting.length > 0 && table([
      { title: "Not gated yet", cell: (row) => row.title, key: (row) => row.title },
      { title: "Earlier runs", class: "number", cell: (row) => row.check.runs, key: (row) => row.check.runs },
    ], waiting, 10));
}
