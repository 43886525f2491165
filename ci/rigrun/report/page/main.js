// The verdict, the filter, and drawing the sections through it.

const { report, caveats, excludes, deviceHours, quarantine } = JSON.parse(document.getElementById("data").textContent);
const jobsByPlace = new Map(report.jobs.toReversed().map((job) => [where(jobPlace(job)), job]));
const kinds = new Map(report.failures.map((group) => [group.id, group.kind]));
const main = document.querySelector("main");

function makeFilter({ text, status, suite, hardware, group, all }) {
  const words = text.toLowerCase().split(/\s+|\/|(?:\.py)?::/).filter(Boolean); // as in suite/job, or a node id
  const { passed, skipped, failed, errored } = report.totals;
  const filter = {
    text, status, suite, hardware, group,
    listAll: Boolean(all) || passed + skipped + failed + errored <= EAGER_CASES,
    narrows: Boolean(words.length || status || suite || hardware || group),
    admitsStatus: (other) => !status || other === status || (status === "passed" && other === "flaky") || (status === "wrong" && wentWrong(other)),
    admitsGroup: (other) => !group || other === group,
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
  const first = view.filter.group || view.filter.text ? ["Failures", "All tests"] : [];
  const titles = distinct([...first, ...(view.filter.group ? [] : Object.keys(SECTIONS))]);
  const hadFocus = main.contains(document.activeElement);
  main.replaceChildren(...titles.flatMap((title) => section(title, SECTIONS[title](view))));
  document.getElementById("menu").replaceChildren(...sectionLinks((at) => addressOf({ ...readAddress(), log: "", line: "", at })));
  if (hadFocus) main.focus();
}

let drawn = {}; // the filter that is on show, and the promise of its cases

async function draw(chosen) {
  const mine = drawn;
  const filter = makeFilter(chosen);
  const view = { report, filter, jobs: report.jobs.filter(filter.admitsJob) };
  for (const button of document.querySelectorAll("[data-status]")) button.setAttribute("aria-pressed", button.dataset.status === chosen.status);
  for (const [name, control] of Object.entries(controls)) if (control) control.value = chosen[name];
  clear.hidden = !filter.narrows;
  if (!unpacked || !filter.narrows) drawSections(view); // the first unpacking may take a moment
  if (!(filter.narrows || filter.listAll)) return;
  view.cases = await findCases(filter);
  if (mine !== drawn) return;
  if (filter.narrows) drawSections(view);
  else document.getElementById("all-tests").replaceWith(...section("All tests", allTests(view)));
}

async function showAddress() {
  const { at, log, line, ...chosen } = readAddress();
  if (drawn.address !== addressOf(chosen)) {
    drawn = { address: addressOf(chosen) };
    drawn.done = draw(chosen);
  }
  await drawn.done;
  const wasOpen = document.querySelector("dialog").open;
  showLog(report.jobs, readAddress().log, line);
  const target = !log && !wasOpen && document.getElementById(at);
  if (target) focusOn(target);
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
  return choices.length > 1 && el("select", { "aria-label": name, change: (event) => go({ [name]: event.target.value }) },
    el("option", { value: "" }, all), choices.map((choice) => el("option", { value: choice }, choice)));
}

function statusButton(status, total, words = status) {
  const click = () => go({ status: readAddress().status === status ? "" : status });
  return total > 0 && el("button", { class: `status ${status}`, "data-status": status, click }, el("b", {}, count(total)), ` ${words}`);
}

let typing;
const controls = {
  text: el("input", { type: "search", placeholder: "Search tests, jobs and errors", "aria-label": "Search", input({ target }) {
    clearTimeout(typing);
    // One search is one step back, however many keys it took.
    typing = setTimeout(() => go({ text: target.value }, { replace: Boolean(readAddress().text && target.value) }), 150);
  } }),
  suite: picker("suite", "All suites", Object.keys(report.by_suite)),
  hardware: picker("hardware", "All hardware", Object.keys(report.by_hardware)),
};
const clear = el("button", { click() { go(NO_FILTER); controls.text.focus(); } }, "Clear");

drawVerdict();
fill(document.getElementById("toolbar"), {}, [
  report.totals.failed > 0 && report.totals.errored > 0 && statusButton("wrong", report.totals.failed + report.totals.errored, "went wrong"),
  STATUSES.map((status) => statusButton(status, report.totals[status])), Object.values(controls), clear, themeButton()]);
document.querySelector("dialog").addEventListener("cancel", (event) => { event.preventDefault(); go({}); });
addEventListener("popstate", showAddress);
showAddress();
