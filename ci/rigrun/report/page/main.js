// The verdict, the filter, and drawing the sections through it.

const { report, caveats, excludes, deviceHours, quarantine } = JSON.parse(document.getElementById("data").textContent);
const NO_FILTER = { text: "", status: "", suite: "", hardware: "", group: "" };
let chosen = { ...NO_FILTER, listAll: report.totals.passed + report.totals.skipped + report.totals.failed + report.totals.errored <= EAGER_CASES };

function makeFilter({ text, status, suite, hardware, group, listAll }) {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const filter = {
    status, group, listAll,
    narrows: Boolean(words.length || status || suite || hardware || group),
    admitsStatus: (other) => !status || other === status || (status === "passed" && other === "flaky"),
    admitsPlace: (place) => (!suite || place.suite === suite) && (!hardware || place.hardware === hardware),
    admitsText(...parts) {
      const haystack = words.length ? parts.join(" ").toLowerCase() : "";
      return words.every((word) => haystack.includes(word));
    },
    admitsTest: (test) => filter.admitsPlace(test.place) && filter.admitsText(test.name, test.message, where(test.place)),
    admitsJob: (job) => filter.admitsStatus(jobStatus(job)) && filter.admitsPlace(jobPlace(job)) &&
      filter.admitsText(where(jobPlace(job)), job.host, job.reason, job.message, ...job.lines),
  };
  return filter;
}

function drawSections(view) {
  // A search or a group is a question about tests, so their list then follows the failures at once.
  const titles = chosen.group ? ["Failures", "All tests"] : distinct([...(chosen.text ? ["Failures", "All tests"] : []), ...Object.keys(SECTIONS)]);
  document.querySelector("main").replaceChildren(...titles.flatMap((title) => {
    const content = SECTIONS[title](view);
    return content ? el("section", { id: title.toLowerCase().replaceAll(" ", "-") }, el("h2", {}, title), content) : [];
  }));
}

async function setFilter(change) {
  const mine = (chosen = { ...chosen, ...change });
  const filter = makeFilter(chosen);
  const view = { report, filter, jobs: report.jobs.filter(filter.admitsJob) };
  for (const button of document.querySelectorAll("[data-status]")) button.setAttribute("aria-pressed", button.dataset.status === chosen.status);
  for (const [name, control] of Object.entries(controls)) if (control) control.value = chosen[name];
  clear.hidden = !filter.narrows;
  if (!unpacked || !(filter.narrows || filter.listAll)) drawSections(view); // the first unpacking may take a moment
  if (filter.narrows || filter.listAll) {
    const cases = await findCases(filter);
    if (mine === chosen) drawSections({ ...view, cases });
  }
}

function drawVerdict() {
  const suites = Object.keys(report.by_suite);
  const [started] = extent(report.runs.map((run) => run.started));
  fill(document.getElementById("verdict"), { class: `card ${report.ok ? "passed" : "failed"}` }, [
    el("div", { class: "top" },
      el("div", {},
        el("h1", {}, report.ok ? "OK" : "Not OK", report.rehearsal && el("span", { class: "badge flaky" }, "rehearsal")),
        faint(suites.length > 4 ? plural(suites.length, "suite") : suites.join(", "), report.runs.length > 0 && ` · ${moment(started)}`)),
      el("div", { class: "rate" }, el("b", {}, percent(report.success_rate)),
        faint("success rate", report.min_rate !== null && `, minimum ${number(report.min_rate * 100)}%`))),
    statusBar(report.totals),
    el("ul", { class: "reasons" }, report.why_not_ok.map((why) => el("li", {}, why)), caveats.map((note) => el("li", { class: "flaky" }, note))),
  ]);
}

function picker(name, all, choices) {
  return choices.length > 1 && el("select", { "aria-label": name, change: (event) => setFilter({ [name]: event.target.value }) },
    el("option", { value: "" }, all), choices.map((choice) => el("option", { value: choice }, choice)));
}

function toggleTheme() {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
}

let typing;
const controls = {
  text: el("input", { type: "search", placeholder: "Search tests, jobs and messages", "aria-label": "Search", input({ target }) {
    clearTimeout(typing);
    typing = setTimeout(() => setFilter({ text: target.value }), 150);
  } }),
  suite: picker("suite", "All suites", Object.keys(report.by_suite)),
  hardware: picker("hardware", "All hardware", Object.keys(report.by_hardware)),
};
const clear = el("button", { click: () => setFilter(NO_FILTER) }, "Clear");

drawVerdict();
fill(document.getElementById("toolbar"), {}, [
  STATUSES.filter((status) => report.totals[status]).map((status) =>
    el("button", { class: `status ${status}`, "data-status": status, click: () => setFilter({ status: chosen.status === status ? "" : status }) },
      el("b", {}, count(report.totals[status])), ` ${status}`)),
  Object.values(controls), clear,
  el("button", { click: toggleTheme, title: "Light or dark", "aria-label": "Light or dark" }, "◐"),
]);
setFilter({});
