// The page's sections, in order. To add one, such as a new chart, write a function and name it in SECTIONS.
// Each takes the view ({report, filter, jobs that pass the filter}) and returns its content, or nothing to stay hidden.

const SECTIONS = {
  "Bad hardware": badHardware,
  "Failures": failures,
  "Unreadable files": unreadable,
  "Against the baseline": differences,
  "Quarantine": ({ filter }) => !filter.narrows && quarantine.length > 0 &&
    table(["Entry", "Result", "Reason", "Until"].map((title, at) => ({ title, cell: (row) => row[at], key: (row) => row[at] })), quarantine),
  "Suites and hardware": grid,
  "Trade-offs": tradeOffs,
  "Timeline": jobTimeline,
  "Device use": deviceUse,
  "Metrics": metrics,
  "Trends": trends,
  "Jobs": jobTable,
  "Flaky tests": ({ report, filter }) => filter.admitsStatus("flaky") && testTable(report.flaky_tests.filter(filter.admitsTest)),
  "Slowest tests": ({ report, filter }) => !filter.status && testTable(report.slowest.filter(filter.admitsTest), 10),
  "All tests": allTests,
  "Provenance": provenance,
};

const EAGER_CASES = 20000; // up to this many are listed without being asked for
const TRADE_OFF = /^(.+?) against (.+?)(?:: (.+))?$/; // the name of a curve that is no series of steps: "Y against X: subject"
const wentWrong = (status) => status === "failed" || status === "errored";
const stepCurves = (job) => Object.keys(job.curves).filter((curve) => !TRADE_OFF.test(curve));
const jobStatus = (job) => (job.flaky && job.status === "passed" ? "flaky" : job.status);
const jobPlace = (job) => ({ suite: job.suite, job: job.name, hardware: (job.hardware || "unknown") + (job.rehearsal ? " (rehearsal)" : "") });
const where = ({ suite, job, hardware }) => [suite, job, hardware !== "unknown" && hardware].filter(Boolean).join(" · ");

// The job that a test ran in, or that the test stands for.
const jobOf = ({ name, place }) => jobsByPlace.get(where({ ...place, job: place.job || name }));

// Names jobs as briefly as keeps them apart.
function jobNamer(jobs) {
  const [suites, hardware] = ["suite", "hardware"].map((key) => distinct(jobs.map((job) => job[key])).length > 1);
  return (job) => [suites && job.suite, job.name, hardware && job.hardware].filter(Boolean).join(" · ");
}

function grid({ report, filter }) {
  const cells = report.grid.filter((cell) => filter.admitsPlace(cell));
  if (report.grid.length < 2 || !cells.length) return;
  const bySuite = new Map(cells.map((cell) => [cell.suite, new Map()]));
  cells.forEach((cell) => bySuite.get(cell.suite).set(cell.hardware, cell));
  const wrong = ({ totals }) => totals.failed + totals.errored;
  const suites = [...bySuite.keys()].sort((a, b) => wrong(report.by_suite[b]) - wrong(report.by_suite[a]));
  const hardwares = distinct(cells.map((cell) => cell.hardware)).sort();
  const draw = (rate, place) => !rate ? faint("–") :
    el("button", { class: `cell ${wrong(rate) ? "failed" : rate.totals.passed ? "passed" : "skipped"}`, click: () => go(place) },
      el("b", {}, percent(rate.success_rate)), faint(`${count(rate.totals.passed)} of ${count(rate.totals.passed + wrong(rate))}`), statusBar(rate.totals));
  function column(title, hardware) {
    const rate = ({ suite }) => !suite ? (hardware ? report.by_hardware[hardware] : report) : hardware ? bySuite.get(suite).get(hardware) : report.by_suite[suite];
    return { title, class: "grid", cell: (row) => draw(rate(row), { suite: row.suite, hardware }), key: (row) => rate(row)?.success_rate };
  }
  return table([
    { title: "Suite", cell: ({ suite }) => suite || el("b", {}, "Total"), key: ({ suite }) => suite },
    ...hardwares.map((hardware) => column(hardware === "unknown" ? "Unknown hardware" : hardware, hardware)),
    ...(hardwares.length > 1 ? [column("Total", "")] : []),
  ], suites.map((suite) => ({ suite })), 10, suites.length > 1 && { suite: "" });
}

// A chart for each such curve's name, so that unlike work never shares a front.
function tradeOffs({ report, jobs }) {
  const charts = new Map();
  const name = jobNamer(jobs);
  for (const job of jobs) {
    const about = { name: name(job) + (wentWrong(job.status) ? ` (${job.status})` : ""), sound: job.status === "passed" };
    for (const [curve, points] of Object.entries(job.curves)) {
      for (const point of TRADE_OFF.test(curve) ? points : []) {
        entry(entry(charts, curve, new Map()), jobPlace(job).hardware, []).push([...point, about]);
      }
    }
  }
  const colours = Object.keys(report.by_hardware); // the same in every chart, whatever the filter
  function draw(curve) {
    const [, yLabel, xLabel, subject] = TRADE_OFF.exec(curve);
    const series = [...charts.get(curve)].map(([hardware, points]) => ({ name: hardware, colour: colours.indexOf(hardware), points }));
    return paretoChart(subject ?? curve, xLabel, yLabel, series.sort((a, b) => a.colour - b.colour));
  }
  const holder = el("div", { class: "stack" });
  return charts.size > 0 && [
    el("p", { class: "faint" }, "Lines join each hardware's Pareto front. Hollow points are from jobs that did not pass, and are on no front."),
    holder, pager(holder, [...charts.keys()].sort(), draw, 4)];
}

const VERDICT_COLOURS = { "regression": "failed", "inconclusive": "flaky", "better": "passed", "no-regression": "passed" };

function differences({ jobs }) {
  const [name, order] = [jobNamer(jobs), Object.keys(VERDICT_COLOURS)];
  const rows = jobs.flatMap((job) => Object.entries(job.differences ?? {}).map(([metric, it]) => ({ ...it, job: name(job), metric })));
  return rows.length > 0 && table([
    { title: "Verdict", class: "narrow", cell: (row) => el("span", { class: `badge ${VERDICT_COLOURS[row.verdict]}` }, row.verdict), key: (row) => order.indexOf(row.verdict) },
    { title: "Job", cell: (row) => row.job, key: (row) => row.job },
    { title: "Metric", cell: (row) => [row.metric, " ", faint(`${row.better} is better`)], key: (row) => row.metric },
    { title: "Change", class: "number", cell: (row) => signed(row.change), key: (row) => row.change },
    { title: "Interval", class: "number", cell: (row) => `${signed(row.low)} to ${signed(row.high)}`, key: (row) => row.high - row.low },
    { title: "Pairs", class: "number", cell: (row) => row.pairs.length, key: (row) => row.pairs.length },
  ], rows.sort((a, b) => order.indexOf(a.verdict) - order.indexOf(b.verdict)));
}

function jobTimeline({ jobs }) {
  const ran = jobs.filter((job) => job.started !== null);
  const name = jobNamer(ran);
  return ran.length > 1 && timeline(ran.map((job) => ({ name: name(job), start: job.started, seconds: job.seconds, status: jobStatus(job) })));
}

function metrics({ report, jobs }) {
  const measured = jobs.filter((job) => Object.keys(job.metrics).length || stepCurves(job).length);
  const suites = distinct(measured.map((job) => job.suite));
  return suites.length > 0 && el("div", { class: "stack" }, suites.map((suite) => {
    const own = measured.filter((job) => job.suite === suite);
    return [suites.length > 1 && el("h3", {}, suite), metricTable(own.flatMap(byLoad)), curves(own, report.jobs.filter((job) => job.suite === suite))];
  }));
}

// Metrics named NAME_at_N go in a row for each N, or a sweep's table would have hundreds of columns.
function byLoad(job) {
  const rows = new Map();
  for (const [metric, value] of Object.entries(job.metrics)) {
    const [, plain = metric, load] = /^(.+)_at_(\d+)$/.exec(metric) ?? [];
    entry(rows, load ? `${job.name} at ${load}` : job.name, []).push([plain, value]);
  }
  return [...rows].map(([name, values]) => ({ ...job, name, metrics: Object.fromEntries(values) }));
}

function metricTable(jobs) {
  const name = jobNamer(jobs);
  const columns = distinct(jobs.flatMap((job) => Object.keys(job.metrics))).map((metric) => {
    const value = (job) => (Object.hasOwn(job.metrics, metric) ? job.metrics[metric] : null);
    const largest = extent(jobs.map((job) => Math.abs(value(job))))[1] || 1;
    const cell = (job) => value(job) !== null && el("span", { class: "meter", style: { "--share": `${(Math.abs(value(job)) / largest) * 100}%` } }, number(value(job)));
    return { title: metric, class: "number", key: value, cell };
  });
  return columns.length > 0 && table([statusColumn(jobStatus), { title: "Job", cell: (job) => [name(job), disturbance(job)], key: name }, ...columns], jobs);
}

// A job looks the same in each of its suite's charts, whatever the filter.
function curves(jobs, all) {
  const looks = new Map(all.filter((job) => stepCurves(job).length).map((job, i) => [job, i]));
  const name = jobNamer(jobs);
  return distinct(jobs.flatMap(stepCurves)).map((curve) => {
    const series = jobs.filter((job) => Object.hasOwn(job.curves, curve) && job.curves[curve].length).map((job) => ({ name: name(job), look: looks.get(job), points: job.curves[curve] }));
    const title = curve + (series.length > 40 ? ` (40 of ${count(series.length)} jobs; search to see others)` : "");
    return series.length > 0 && lineChart(title, "step", series.slice(0, 40));
  });
}

const statusColumn = (status) => ({ title: "Status", class: "narrow", cell: (row) => badge(status(row)), key: status });
const timeColumn = { title: "Time", class: "number narrow", cell: (row) => duration(row.seconds), key: (row) => row.seconds };

function jobTable({ jobs }) {
  const notes = (job) => [job.reason, job.quarantined.length > 0 && "quarantined", job.cached && "cached", job.ccache && `ccache hit rate ${Math.round(100 * job.ccache.hits / (job.ccache.hits + job.ccache.misses))}%`, job.attempts > 1 && `${job.attempts} attempts`].filter(Boolean).join(", ");
  const about = (job) => !wentWrong(job.status) ? job.message :
    el("details", {}, el("summary", {}, job.message || job.reason), logLines(job.lines), job.rerun && copyable(job.rerun));
  return jobs.length > 0 && table([
    statusColumn(jobStatus),
    { title: "Job", cell: (job) => [el("code", {}, job.name), " ", markBadge(job.mark), " ", faint(notes(job)), el("div", {}, about(job)), disturbance(job), job.left_behind && el("div", {}, faint(job.left_behind))], key: (job) => job.name },
    { title: "Suite", cell: (job) => job.suite, key: (job) => job.suite },
    { title: "Where", cell: (job) => [jobPlace(job).hardware, " ", faint(job.host, job.devices.length > 0 && ` [${job.devices}]`)], key: (job) => job.hardware },
    timeColumn,
    { title: "Output", cell: (job) => el("div", { class: "row" }, logLinks(job), job.files && location.protocol === "file:" && fileLink(job.files, "files")) },
  ], [...jobs].sort((a, b) => wentWrong(b.status) - wentWrong(a.status)));
}

const testError = ({ message, lines }) =>
  lines?.length ? el("details", {}, el("summary", { class: "faint" }, message), logLines(lines)) : el("div", { class: "faint" }, message);

function testTable(tests, size) {
  return tests.length > 0 && table([
    ...(tests[0].status ? [statusColumn((test) => test.status)] : []),
    { title: "Test", cell: (test) => [el("code", {}, test.name), " ", test.group && markBadge(markOf(jobOf(test), test)), testError(test)], key: (test) => test.name },
    { title: "Where", cell: (test) => faint(where(test.place)), key: (test) => where(test.place) },
    timeColumn,
  ], tests, size);
}

function allTests({ cases, filter }) {
  if (cases) return [el("p", { class: "faint", id: "found" }, plural(cases.length, "case"), filter.narrows && " found"), testTable(cases)];
  return filter.narrows || filter.listAll ? faint("Searching…") : el("button", { class: "more", click: () => go({ all: "1", at: "all-tests" }) }, "List every case");
}

function provenance({ report }) {
  const fact = (title, ...values) => values.flat().length > 0 && [el("dt", {}, title), el("dd", {}, values.flat().map((value) => el("div", {}, value)))];
  const source = (s) => [`${s.name} `, el("code", {}, s.commit ?? s.held_in?.commit ?? "not in git"), " ",
    faint([s.origin, s.ref, s.url, s.changes.length && `changed: ${s.changes.join(", ")}`].filter(Boolean).join(" · "))];
  const host = (h) => [h.host, " ", faint([h.cluster, h.hardware, h.devices.length && plural(h.devices.length, "device"), h.system].filter(Boolean).join(" · "))];
  const venv = ([name, versions]) => el("details", {}, el("summary", {}, `${name}: ${plural(Object.keys(versions).length, "package")}`),
    logLines(Object.entries(versions).map((pair) => pair.join("=="))));
  return report.runs.length > 0 && el("div", { class: "stack" }, report.runs.map((run) => el("dl", { class: "card" },
    fact("Run", el("span", {}, el("code", {}, run.id), " ", faint(run.suites.join(", "), run.rehearsal && " · rehearsal", run.provenance.rigrun && ` · rigrun ${run.provenance.rigrun}`))),
    fact("Started", moment(run.started) + (run.ended ? `, took ${duration(run.ended - run.started)}` : "")),
    fact("Sources", run.provenance.sources.map((s) => el("span", {}, source(s)))),
    fact("Baseline", (run.provenance.baseline ?? []).map((s) => el("span", {}, source(s)))),
    fact("Images", [...new Set(report.jobs.filter((job) => job.run === run.id).map((job) => job.image_digest || job.image_id))].filter(Boolean).map((image) => el("code", {}, image))),
    fact("Hosts", run.provenance.hosts.map((h) => el("span", {}, host(h)))),
    fact("Packages", Object.entries(run.provenance.packages).map(venv)))));
}
