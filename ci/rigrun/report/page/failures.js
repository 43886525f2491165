// A card for each cause of failure, the most urgent first.

const LISTED_TESTS = 3;
const CARDS_AT_MOST = 50; // before "Show more"
const CONSEQUENCES = ["blocked", "cancelled"];
const bareName = ({ name }) => /[^.[]*(\[.*)?$/.exec(name)[0];

// The report's groups, and one for each job whose own fault would hide behind its failed tests.
function causesOf(report) {
  const hidden = report.jobs.filter((job) =>
    wentWrong(job.status) && job.reason !== "tests" && Object.keys(job.failed_tests).length && !job.quarantined.length);
  const ofJob = (job, i) => ({
    id: `job-${i}`, job, kind: job.reason, message: job.message, lines: job.lines, count: 1, tests: [{ name: job.name, place: { ...jobPlace(job), job: "" } }] });
  return [...hidden.map(ofJob), ...report.failures];
}

// 0: whole jobs, newly. 1: whole jobs. 2: tests, newly. 3: other tests. 4: what only followed from those.
function urgency({ kind }, tests) {
  const isWhole = tests.some((test) => !test.place.job && jobOf(test));
  const isNew = tests.slice(0, 20).some((test) => markOf(jobOf(test), test) === "new");
  return CONSEQUENCES.includes(kind) ? 4 : 2 * !isWhole + !isNew;
}

function failures({ report, filter, cases }) {
  if (filter.narrows && !cases) return;
  const matching = Map.groupBy(filter.narrows ? cases : [], (test) => test.group);
  const testsOf = (group) => !filter.narrows ? group.tests :
    group.job ? (filter.admitsGroup(group.id) && filter.admitsJob(group.job) ? group.tests : []) : matching.get(group.id) ?? [];
  const cards = causesOf(report).map((group) => ({ group, tests: testsOf(group), rank: urgency(group, group.tests) }))
    .filter(({ tests }) => tests.length).sort((a, b) => a.rank - b.rank);
  const holder = el("div", { class: "stack" });
  const draw = (card) => failureCard(card.group, card.tests, filter, cards.indexOf(card) < 3);
  return cards.length > 0 && [holder, pager(holder, cards, draw, Math.min(CARDS_AT_MOST, 10 + cards.filter(({ rank }) => rank < 2).length))];
}

// Under a filter, the card tells the error of the first test that passes it.
function failureCard(group, tests, filter, open) {
  const total = filter.narrows ? tests.length : group.count;
  const { message, lines } = tests[0].lines ? tests[0] : group;
  const listed = tests.slice(0, LISTED_TESTS);
  const homes = distinct(tests.map((test) => jobOf(test)?.name ?? test.place.suite));
  const marks = distinct(tests.slice(0, 20).map((test) => markOf(jobOf(test), test)));
  return el("details", { class: "card failure failed", open },
    el("summary", {}, el("b", { class: "tally" }, count(total)), group.kind && el("code", { class: "kind" }, group.kind),
      el("span", { class: "cause" }, message), markBadge(Object.keys(MARK_COLOURS).find((mark) => marks.includes(mark))),
      el("span", { class: "home faint" }, homes[0], homes.length > 1 && " and others")),
    logLines(lines),
    el("ul", {}, listed.map((test) => el("li", { class: "row" }, el("code", {}, test.name), total > 1 && markBadge(markOf(jobOf(test), test)), faint(where(test.place)),
      logLinks(jobOf(test), test.place.job ? [bareName(test)] : []), !test.place.job && chartLinks(jobOf(test))))),
    distinct(listed.map((test) => jobOf(test)?.rerun)).map((rerun) => rerun && copyable(rerun)),
    !filter.group && el("a", { class: "own", href: addressOf({ group: group.id }) }, total > listed.length ? `List all ${count(total)}` : "Link to this failure"));
}

function unreadable({ report, filter }) {
  const problems = [...report.unreadable, ...report.incomplete].filter(({ file, reason }) => filter.admitsText(file, reason));
  return problems.length > 0 && !filter.suite && !filter.hardware && filter.admitsStatus("errored") && table([
    { title: "File", cell: ({ file }) => el("code", {}, file), key: ({ file }) => file },
    { title: "Problem", cell: ({ reason }) => reason, key: ({ reason }) => reason },
  ], problems);
}
