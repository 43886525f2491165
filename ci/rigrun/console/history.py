"""History, as plain tables."""

import time
from collections.abc import Sequence

from rigrun.console.text import say
from rigrun.history.baselines import RECENT
from rigrun.history.compare import Change, Comparison
from rigrun.history.devices import Offender, Waste
from rigrun.history.gate import change
from rigrun.history.overview import Overview, Trend
from rigrun.history.store import SuiteUsage, history_file
from rigrun.report.devices import exclude_lines, hours, how_to_exclude, name_hardware

_ROWS_SHOWN = 100
_HOURS = ("Device-hours", "Sampled", "Used")
_BARS = "▁▂▃▄▅▆▇█"


def show_overview(overview: Overview) -> None:
    if not overview.runs:
        say(f"There are no runs in {history_file()} yet. `invoke history --restore` adds earlier ones.")
    runs = [
        (
            run.id,
            "OK" if run.ok else "NOT OK",
            _moment(run.started),
            ", ".join(run.suites) + " (rehearsal)" * run.rehearsal,
        )
        for run in overview.runs
    ]
    _table("Latest runs", ("Run", "Verdict", "Started (UTC)", "Suites"), runs)
    header = ("Job", "Hardware", "Metric", "Trend", "Latest", "Level", "Change", "Gate")
    _table(f"Trends, over up to {RECENT} runs", header, [_trend(trend) for trend in overview.trends])
    flaky = [
        (f"{each.suite}/{each.job}", each.hardware, each.test or "(the job)", f"{each.troubled} of {each.runs}")
        for each in overview.flaky
    ]
    _table("Flaky", ("Job", "Hardware", "Test", "Runs with a failure"), flaky)
    _show_use(overview)
    _show_bad_hardware(overview.bad_hardware)
    for hint in overview.hints:
        say(f"Warning: {hint}")


def _show_use(overview: Overview) -> None:
    usage = [
        (row.suite, row.hardware, f"{row.runs:,}", f"{row.passed:,} of {row.jobs:,}", *_hours(row))
        for row in overview.usage
    ]
    _table("Use", ("Suite", "Hardware", "Runs", "Jobs passed", *_HOURS), usage)
    wasteful = [
        (f"{row.suite}/{row.job}", row.hardware, f"{row.runs:,}", *_hours(row), hours(row.idle_hours))
        for row in overview.wasteful
    ]
    _table("Jobs that waste most", ("Job", "Hardware", "Runs", *_HOURS, "Idle"), wasteful)


def _hours(row: SuiteUsage | Waste) -> tuple[str, str, str]:
    if not row.sampled_hours or row.used_hours is None:
        return hours(row.device_hours), "-", "unknown" if row.device_hours else "-"
    used = f"{hours(row.used_hours)} ({row.used_hours / row.sampled_hours:.0%})"
    return hours(row.device_hours), hours(row.sampled_hours), used


def _show_bad_hardware(offenders: Sequence[Offender]) -> None:
    rows = [
        (name_hardware(it.host, it.device), it.cluster, f"{it.runs:,}", _moment(it.first), _moment(it.last), it.why)
        for it in offenders
    ]
    _table("Bad hardware", ("Hardware", "Cluster", "Runs", "First (UTC)", "Last (UTC)", "Why"), rows)
    for cluster, line in exclude_lines(offenders).items():
        say(f"{how_to_exclude(cluster)}  {line}")


def _moment(epoch: float) -> str:
    return time.strftime("%F %R", time.gmtime(epoch))


def show_comparison(comparison: Comparison) -> None:
    sides = comparison.before, comparison.after
    changes = [_metric(each) for each in comparison.metrics]
    texts = {
        "Job": comparison.jobs,
        "Test": comparison.tests,
        "Source": comparison.sources,
        "Package": comparison.packages,
        "Host": comparison.hosts,
    }
    _table("Metrics that differ", ("Metric", *sides, "Change"), changes)
    for noun, differences in texts.items():
        rows = [(each.name, each.before or "-", each.after or "-") for each in differences]
        _table(f"{noun}s that differ", (noun, *sides), rows)
    if same := [f"{noun.lower()}s" for noun, rows in {"Metric": changes, **texts}.items() if not rows]:
        say(f"No difference in {', '.join(same)}.")


def _metric(metric: Change[float]) -> tuple[str, ...]:
    before, after = metric.before, metric.after
    return (
        metric.name,
        _number(before),
        _number(after),
        "" if before is None or after is None else change(after, before),
    )


def _trend(trend: Trend) -> tuple[str, ...]:
    low, high, latest = min(trend.values), max(trend.values), trend.values[-1]
    bars = "".join(_BARS[round((value - low) / ((high - low) or 1) * (len(_BARS) - 1))] for value in trend.values)
    band = (
        ("-", "") if trend.level is None else (f"{trend.level:.6g} ± {trend.margin:.3g}", change(latest, trend.level))
    )
    state = trend.state + (f"; accepted: {' '.join(trend.accepted.split())}" if trend.accepted else "")
    return f"{trend.suite}/{trend.job}", trend.hardware, trend.metric, bars, _number(latest), *band, state


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.6g}"


def _table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Never wrapped or cut, so that names can be copied and searched for."""
    if not rows:
        return
    shown = [[" ".join(cell.splitlines()) for cell in row] for row in (header, *rows[:_ROWS_SHOWN])]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in shown]
    if len(rows) > _ROWS_SHOWN:
        lines.append(f"  {len(rows) - _ROWS_SHOWN:,} more are in --json.")
    say("\n".join([title, *lines, ""]))
