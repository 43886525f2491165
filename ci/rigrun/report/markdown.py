"""report.md. Each part is bounded, so the whole stays far below the 1 MiB of a GitHub step summary."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import astuple

from rigrun.markdown import MAX_TEXT, as_text
from rigrun.node.wording import few, plural

from .devices import (
    HOUR,
    device_hours,
    exclude_lines,
    hours,
    how_to_exclude,
    idle_seconds,
    most_wasteful,
    name_hardware,
)
from .differences import COLUMNS, difference_rows
from .model import UNKNOWN_HARDWARE, FailureGroup, Rate, Report
from .wording import (
    baseline_lines,
    caveats,
    ccache_lines,
    headline,
    jobs_by_image,
    not_gated,
    percent,
    quarantine_rows,
    source_lines,
)

MAX_ROWS = 50
MAX_GROUPS = 12
MAX_METRICS = 10
MAX_WASTEFUL = 5


def render(report: Report) -> str:
    blocks = [f"## {'✅' if report.ok else '❌'} {headline(report)}"]
    blocks += [f"> {as_text(note)}" for note in caveats(report)[:MAX_ROWS]]
    blocks.append(_bullets(report.why_not_ok))
    blocks += _bad_hardware(report)
    if report.failures:
        blocks.append(f"### Failures, by cause ({len(report.failures):,})")
        blocks.append(_marks(report))
        blocks += map(_group, report.failures[:MAX_GROUPS])
        blocks.append(_more(len(report.failures) - MAX_GROUPS))
    blocks += _table("Quarantine", ["Entry", "Result", "Reason", "Until"], quarantine_rows(report))
    blocks += _table("Unreadable", ["File", "Reason"], [(item.file, item.reason) for item in report.unreadable])
    blocks += _rates("Suite", report.by_suite)
    if set(report.by_hardware) != {UNKNOWN_HARDWARE}:
        blocks += _rates("Hardware", report.by_hardware)
    blocks += _table("Against the baseline", COLUMNS, difference_rows(report.jobs))
    blocks += _metrics(report)
    blocks += _not_gated(report)
    disturbed = [(f"{job.suite} / {job.name}", job.disturbed) for job in report.jobs if job.disturbed]
    blocks += _table("Disturbed", ["Job", "Why its measurements say nothing of the code"], disturbed)
    blocks += _device_use(report)
    blocks += ccache_lines(report)
    blocks += _table("Flaky", ["Test", "Earlier failure"], [(test.name, test.message) for test in report.flaky_tests])
    left = [(f"{job.suite} / {job.name}", job.left_behind) for job in report.jobs if job.left_behind]
    blocks += _table("Files left on the cluster", ["Job", "Files"], left)
    if sources := source_lines(source for run in report.runs for source in run.provenance.sources) + baseline_lines(
        report.runs
    ):
        blocks += ["### Sources", _bullets(sources), _more(len(sources) - MAX_ROWS)]
    blocks += _table("Images", ["Image", "Jobs"], [(image, few(jobs)) for image, jobs in jobs_by_image(report).items()])
    return "\n\n".join(filter(None, blocks)) + "\n"


def _group(group: FailureGroup) -> str:
    kind = f" ({as_text(group.kind)})" if group.kind else ""
    # An indented block cannot be closed by anything in the lines, as a fence could.
    lines = "".join(f"    {line[:MAX_TEXT]}\n" for line in group.lines)
    tests = ", ".join(as_text(test.name) for test in group.tests[:5]) + ", ..." * (group.count > 5)
    return f"**{plural(group.count, 'case')}{kind}:** {as_text(group.message)}\n\n{lines}\nIn {tests}"


def _bad_hardware(report: Report) -> Iterator[str]:
    rows = [(name_hardware(bad.host, bad.device), bad.cluster, bad.why) for bad in report.bad_hardware]
    yield from _table("Bad hardware", ["Hardware", "Cluster", "Why"], rows)
    for cluster, line in exclude_lines(report.bad_hardware[:MAX_ROWS]).items():
        yield f"{as_text(how_to_exclude(cluster))}\n\n    {line}"


def _device_use(report: Report) -> Iterator[str]:
    if total := device_hours(report.jobs):
        yield from ("### Device use", as_text(total))
    rows = [
        (
            f"{job.suite} / {job.name}",
            hours(job.device_seconds / HOUR),
            f"{job.used_seconds / job.sampled_seconds:.0%}",
            hours(idle_seconds(job) / HOUR),
        )
        for job in most_wasteful(report.jobs)[:MAX_WASTEFUL]
    ]
    yield from _table("Jobs that waste most", ["Job", "Device-hours held", "Used", "Device-hours idle"], rows)


def _marks(report: Report) -> str:
    marks = Counter(mark for job in report.jobs for mark in job.failed_tests.values() or [job.mark] if mark)
    return f"By history: {', '.join(f'{count:,} {mark}' for mark, count in marks.most_common())}." if marks else ""


def _not_gated(report: Report) -> Iterator[str]:
    rows = [(f"{job.suite} / {job.name}", name, check.runs) for job, name, check in not_gated(report)]
    return _table("Not gated yet", ["Job", "Metric", "Earlier runs"], rows)


def _rates(title: str, rates: dict[str, Rate]) -> Iterator[str]:
    worst_first = sorted(rates.items(), key=lambda item: -item[1].totals.wrong)
    rows = [(name, percent(rate.success_rate), *astuple(rate.totals)) for name, rate in worst_first]
    return _table(f"By {title.lower()}", [title, "Rate", "Passed", "Failed", "Errored", "Skipped", "Flaky"], rows)


def _metrics(report: Report) -> Iterator[str]:
    jobs = [job for job in report.jobs if job.metrics]
    names = list(dict.fromkeys(name for job in jobs for name in job.metrics))[:MAX_METRICS]
    rows = [
        (f"{job.suite} / {job.name}", job.status, *(f"{job.metrics[n]:.6g}" if n in job.metrics else "" for n in names))
        for job in jobs
    ]
    return _table("Metrics", ["Job", "Status", *names], rows)


def _table(title: str, header: list[str], rows: Sequence[Iterable[object]]) -> Iterator[str]:
    if rows:
        lines = ["| " + " | ".join(as_text(str(cell)) for cell in row) + " |" for row in [header, *rows[:MAX_ROWS]]]
        lines.insert(1, "|" + " --- |" * len(header))
        yield from (f"### {title}", "\n".join(lines), _more(len(rows) - MAX_ROWS))


def _bullets(items: Sequence[str]) -> str:
    return "\n".join(f"- {as_text(item)}" for item in items[:MAX_ROWS])


def _more(count: int) -> str:
    return f"{count:,} more are in report.html." if count > 0 else ""
