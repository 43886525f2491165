// index.html: the last month of runs. The data is history/month.py's.

const { month, damaged, gaps = [] } = JSON.parse(document.getElementById("data").textContent);
const runs = new Map(Object.entries(month.runs));
const DAY = 86400;
const dayOf = (id) => Math.min(month.days - 1, Math.floor((runs.get(id).started - month.since) / DAY));
const date = (day) => moment(month.since + day * DAY).slice(0, 10);
const hours = (n) => number(+n.toPrecision(3));
const column = (title, key, cell = key, kind = null) => ({ title, key, cell, class: kind });
const listing = (columns, rows, size = 10) => rows.length > 0 && table(columns, rows, size);
const subject = (suite, job, hardware) => [el("code", {}, job ? `${suite}/${job}` : suite), " ", faint(hardware)];
const jobColumn = column("Job", (row) => `${row.suite}/${row.job}`, (row) => subject(row.suite, row.job, row.hardware));

// To the run's report, with this view of it. A run whose report is not at hand gets no link.
function toReport(id, view, attributes, ...text) {
  const { page } = runs.get(id);
  return el(page ? "a" : "span", { href: page ? `${fileAddress(page)}#${new URLSearchParams(view)}` : null, ...attributes }, text);
}

const runLink = (id, view = {}) => toReport(id, view, { title: id }, el("time", {}, moment(runs.get(id).started).slice(0, 16)));
const commitsOf = (id, suite) => new Map(Object.entries(runs.get(id).commits[suite] ?? {}));
const commit = (source, hash) => el("div", {}, `${source} `, el("code", { title: hash }, hash.slice(0, 10)));

function redNow() {
  // Only the sources that changed, if any did: the cause lies between their two commits.
  function firstBad({ suite, runs: [first], passed }) {
    const [before, after] = [passed ? commitsOf(passed, suite) : new Map(), [...commitsOf(first, suite)]];
    const changed = after.filter(([source, hash]) => before.get(source) !== hash);
    return [(changed.length ? changed : after).map(([source, hash]) => [commit(source, hash),
      changed.length > 0 && before.has(source) && faint("passed at ", el("code", {}, before.get(source).slice(0, 10)))]),
    !passed ? faint("or earlier: no pass in this month") : after.length > 0 && !changed.length && faint("which had passed before")];
  }
  const view = (red) => ({ suite: red.suite, ...(red.job && { text: red.job }) });
  return listing([
    jobColumn,
    column("Why", (red) => red.why),
    column("Since", (red) => runs.get(red.runs[0]).started, (red) => [runLink(red.runs[0], view(red)), el("div", {}, faint(plural(red.runs.length, "run")))]),
    column("Commit", null, firstBad),
    column("Latest", null, (red) => runLink(red.runs.at(-1), view(red))),
  ], month.red.toSorted((a, b) => runs.get(b.runs[0]).started - runs.get(a.runs[0]).started));
}

function calendar() {
  const days = (draw) => Array.from({ length: month.days }, (_, day) => draw(day));
  function square({ suite, hardware }, day, own = []) {
    if (!own.length) return el("span", { class: "day" });
    const red = own.filter(([, isRed]) => isRed);
    const [status, sign] = own.at(-1)[1] ? ["failed", "×"] : red.length ? ["flaky", "!"] : ["passed", ""];
    const title = `${suite} on ${hardware}, ${date(day)}: ${count(own.length - red.length)} of ${plural(own.length, "run")} passed`;
    return toReport((red.at(-1) ?? own.at(-1))[0], { suite }, { class: `day ${status}`, title }, el("span", { role: "img", "aria-label": title }, sign));
  }
  return month.rows.length > 0 && [
    el("p", { class: "faint" }, "Green: every run passed. Red ×: the day's last run did not. Amber !: an earlier one did not. Days are in UTC."),
    el("div", { class: "card calendar" },
      el("span"), el("div", { class: "days dates faint" }, days((day) => el("span", {}, day % 7 === 0 && day + 2 < month.days && date(day).slice(5)))),
      month.rows.map((row) => {
        const byDay = Map.groupBy(row.runs, ([id]) => dayOf(id));
        return [el("div", {}, row.suite, " ", faint(row.hardware, !row.mainline && " · off the mainline")),
          el("div", { class: "days" }, days((day) => square(row, day, byDay.get(day))))];
      }))];
}

function trends() {
  const latest = (trend) => trend.points.at(-1);
  const change = (trend) => (trend.points.length > 1 && trend.points[0][1] ? (latest(trend)[1] - trend.points[0][1]) / Math.abs(trend.points[0][1]) : null);
  const rank = ({ check }) => (check?.regressed ? 0 : check ? 1 : 2);
  function chart({ metric, points }) {
    const [low, high] = extent(points.map(([, value]) => value));
    const span = Math.max(high - low, Math.abs(high) * 0.2) || 1; // so that noise looks small
    return el("div", { class: "trend" },
      sparkline(`${metric}, from ${number(low)} to ${number(high)}`, points.map(([id, value]) => [dayOf(id), value - (low + high - span) / 2]), span));
  }
  return listing([
    column("Job", (trend) => trend.subject.join(), (trend) => subject(...trend.subject)),
    column("Metric", (trend) => trend.metric, ({ metric, check }) => [metric, " ", check?.regressed ? el("span", { class: "badge failed" }, "regression") : check && faint(`${check.better} is better`)]),
    column("By day", null, chart),
    column("Latest", (trend) => latest(trend)[1], (trend) => toReport(latest(trend)[0], { text: trend.subject[1], at: trend.check ? "trends" : "metrics" }, {}, number(latest(trend)[1])), "number"),
    column("Change", change, (trend) => change(trend) !== null && signed(change(trend)), "number"),
  ], month.trends.toSorted((a, b) => rank(a) - rank(b) || Math.abs(change(b)) - Math.abs(change(a))));
}

const flakiest = () => listing([
  column("Test", (flake) => flake.test, (flake) => (flake.test ? el("code", {}, flake.test) : "the job itself")),
  jobColumn,
  column("Runs with a failure", (flake) => flake.troubled / flake.runs, (flake) => `${flake.troubled} of ${flake.runs}`, "number"),
  column("Last seen", null, (flake) => runLink(flake.last, { text: flake.test ?? flake.job })),
], month.flaky);

const quarantine = () => listing([
  column("Entry", ([{ test, job }]) => [test, job && `job ${job}`].filter(Boolean).join(" in ")),
  column("Reason", ([{ reason }]) => reason),
  column("Until", ([{ until }]) => until, ([{ until }]) => [el("time", {}, until), " ", until < moment(Date.now() / 1000).slice(0, 10) && el("span", { class: "badge failed" }, "expired")]),
  column("As of", null, ([, id]) => runLink(id, { at: "quarantine" })),
], month.quarantine);

const badHardware = () => listing([
  column("Hardware", (bad) => bad.host, (bad) => [nameHardware(bad), " ", faint(bad.cluster)]),
  column("Why", (bad) => bad.why),
  column("Runs", (bad) => bad.runs, (bad) => count(bad.runs), "number"),
  column("Last seen", (bad) => bad.last, (bad) => runLink(bad.run, { at: "bad-hardware" })),
], month.bad_hardware);

function deviceHours() {
  const idle = (row) => (row.sampled_hours ? row.sampled_hours - row.used_hours : null);
  const latest = ({ suite, hardware }) => month.rows.find((row) => row.suite === suite && row.hardware === hardware)?.runs.at(-1)[0];
  const figures = [
    column("Held", (row) => row.device_hours, (row) => hours(row.device_hours), "number"),
    column("Idle", idle, (row) => (idle(row) === null ? faint("unknown") : `${hours(idle(row))} (${Math.round((idle(row) / row.sampled_hours) * 100)}%)`), "number"),
    column("Latest", null, (row) => (row.run ?? latest(row)) && runLink(row.run ?? latest(row), { at: "device-use" }), "narrow"),
  ];
  const held = month.usage.filter((row) => row.device_hours).sort((a, b) => idle(b) - idle(a));
  return held.length > 0 && el("div", { class: "stack" },
    listing([{ ...jobColumn, title: "Suite" }, ...figures], held), listing([{ ...jobColumn, title: "Jobs that waste most" }, ...figures], month.wasteful));
}

const allRuns = () => listing([
  column("Verdict", ([, run]) => run.ok, ([, run]) => el("span", { class: `badge ${run.ok ? "passed" : "failed"}` }, run.ok ? "OK" : "Not OK"), "narrow"),
  column("Started (UTC)", ([, run]) => run.started, ([id]) => runLink(id)),
  column("Suites", ([, run]) => run.suites.join(", ") + (run.rehearsal ? " (rehearsal)" : "")),
  column("Commit", null, ([id, run]) => [...new Map(run.suites.flatMap((suite) => [...commitsOf(id, suite)]))].map((pair) => commit(...pair))),
  column("Run", ([id]) => id, ([id]) => el("code", {}, id)),
], [...runs].sort(([, a], [, b]) => b.started - a.started));

function drawHeader() {
  const ok = [...runs.values()].filter((run) => run.ok).length;
  const [status, verdict] = month.red.length ? ["failed", `${count(month.red.length)} red now`]
    : gaps.length ? ["failed", "Results are missing"]
    : !month.rows.some((row) => row.mainline) ? ["skipped", runs.size ? "No run of the mainline" : "No runs yet"]
    : damaged ? ["flaky", "Not known"] : ["passed", "Nothing is red"];
  const age = Math.floor((Date.now() / 1000 - extent([...runs.values()].map((run) => run.started))[1]) / DAY);
  document.title = `${verdict} · ${document.title}`;
  fill(document.querySelector("header"), { class: `card ${status}` }, [
    el("div", { class: "top" },
      el("div", {}, el("h1", {}, verdict), runs.size > 0 && faint(`${date(0)} to ${date(month.days - 1)}`)),
      el("div", { class: "rate" }, el("b", {}, `${count(ok)} of ${count(runs.size)}`), faint("runs were OK"))),
    statusBar({ passed: ok, failed: runs.size - ok }),
    el("ul", { class: "reasons" }, age >= 2 && runs.size > 0 && el("li", { class: "flaky" }, `The latest run was ${plural(age, "day")} ago.`),
      gaps.map(([started, , page, lines]) =>
        el("li", { class: "failed" }, el("a", { href: fileAddress(page) }, `The merged report of ${moment(started).slice(0, 16)}`), `: ${lines.join("; ")}`)),
      damaged > 0 && el("li", { class: "flaky" }, `${plural(damaged, "report")} could not be read. \`invoke history --restore\` names them.`))]);
}

drawHeader();
fill(document.querySelector("main"), {}, Object.entries({
  "Red now": redNow, "By day": calendar, "Trends": trends, "Flakiest tests": flakiest, "Quarantine": quarantine,
  "Bad hardware": badHardware, "Device-hours": deviceHours, "Runs": allRuns,
}).map(([title, draw]) => section(title, draw())));
fill(document.getElementById("menu"), {}, [sectionLinks((id) => `#${id}`), themeButton()]);
