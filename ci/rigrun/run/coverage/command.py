"""`invoke coverage`: the gate on any data, and on the folders of runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from rigrun.coverage import check
from rigrun.coverage.data import DataFile, data_files, gather
from rigrun.coverage.formats import is_report
from rigrun.coverage.gate import Verdict, is_code
from rigrun.coverage.outputs import XML, clear, has_foreign_report, write_verdict
from rigrun.coverage.repository import Base, fork_point
from rigrun.errors import UserError
from rigrun.load.loader import required
from rigrun.load.suite import Coverage
from rigrun.report.inputs import matches
from rigrun.results import JOURNAL, Reason, SourceRecord
from rigrun.run.coverage.closing import Measured, base_of, measured_suites, without_data
from rigrun.run.folders import find_run
from rigrun.run.journal import read_state
from rigrun.stage.git import records, try_git
from rigrun.stage.store import tree_path


def measure(
    inputs: Sequence[str], repo: str | None, base: str | None, maps: Sequence[str], out: Path, options: dict[str, Any]
) -> Verdict:
    """`options` are the keys of `Coverage` that the user gave."""
    if (out / JOURNAL).exists():
        raise UserError(f"--out {out} is a run's folder. Choose another.")
    if any(Path(path).resolve() in (out, out / XML) for given in inputs for path in matches(given)):
        raise UserError(f"--out {out} would overwrite an input. Choose another.")
    if has_foreign_report(out):
        raise UserError(f"--out {out} holds another tool's {XML}, which would be lost. Choose another.")
    if repo and not Path(repo).is_dir():
        raise UserError(f"--repo {repo} is not a folder.")
    places = _places(maps)
    clear(out)
    files: list[DataFile] = []
    loose: list[Path] = []
    suites: list[Measured] = []
    gaps: list[Verdict | None] = []
    for given in inputs or [str(find_run(None))]:
        before = len(files)
        for path in _runs_or_itself(given):
            if not (path / JOURNAL).exists():
                files += _loose(path, places, Path(repo or "."), out / f"gcovr-{len(files)}.xml")
                loose.append(path)
                continue
            for measured in measured_suites(read_state(path)):
                data = measured.data(path)
                suites.append(measured)
                gaps.append(without_data(data, measured.results))
                files += [DataFile(file.path, file.places | places) for found in data.values() for file in found]
        if len(files) == before:
            gaps.append(Verdict("failed", Reason.NO_RESULTS, f"no coverage data arrived in {given}"))
    settings = replace(_settings(suites), **options)
    if not (verdict := next(filter(None, gaps), None)):
        folder, since = _repository(repo, base, suites)
        if not since and options.keys() & {"min_changed", "whole_file"}:
            raise UserError("changed lines cannot be gated without a base. Name the branch with --base.")
        verdict = _outdated(loose, folder) or check(files, folder, since, settings, out)
    write_verdict(verdict, "coverage", out)
    return verdict


def _runs_or_itself(given: str) -> list[Path]:
    """A folder of downloaded runs stands for those runs: loose, their earlier attempts would count too."""
    paths = [Path(name) for name in sorted(matches(given))]
    return [run for path in paths for run in [file.parent for file in sorted(path.glob(f"*/{JOURNAL}"))] or [path]]


def _loose(path: Path, places: dict[str, str], repo: Path, report: Path) -> list[DataFile]:
    """A build's counters go through gcovr into `report`, unless a report lies among them."""
    files = [file for file in data_files(path, places) if file.path.resolve().parent != report.parent]
    if any(is_report(file.path) for file in files) or not any(path.rglob("*.gcno")):
        return files
    gather(path, repo, report)
    return [*files, DataFile(report, places)]


def _outdated(loose: list[Path], repository: Path) -> Verdict | None:
    """Only for edits and commits since: a checkout in CI is newer than the data that it downloads."""
    times = [file.path.stat().st_mtime for path in loose for file in data_files(path, {})]
    if not times:
        return None
    then = try_git(repository, "rev-list", "-1", "--first-parent", f"--before=@{max(times):.0f}", "HEAD").text.strip()
    changed = try_git(repository, "diff", "--name-only", "--diff-filter=d", "--relative", "-z", then or "HEAD")
    edited = records(changed.text)
    newer = [path for path in edited if is_code(path) and (repository / path).stat().st_mtime > max(times)]
    return Verdict("failed", Reason.NO_RESULTS, f"{newer[0]} was edited after the data was written") if newer else None


def _places(maps: Sequence[str]) -> dict[str, str]:
    for text in maps:
        if not text.rpartition("=")[0]:
            raise UserError(f"--map '{text}' must be MEASURED_FOLDER=FOLDER_IN_THE_REPOSITORY, such as /build/app=.")
    return dict(text.rpartition("=")[::2] for text in maps)


def _settings(suites: list[Measured]) -> Coverage:
    """What any of the suites measures, at the strictest of their thresholds."""
    each = [required(suite.settings, {}) for suite in suites] or [Coverage()]
    return Coverage(
        include=tuple({pattern for one in each for pattern in one.include}) if all(one.include for one in each) else (),
        exclude=tuple(set.intersection(*(set(one.exclude) for one in each))),
        min_total=max(one.min_total for one in each),
        min_changed=max(one.min_changed for one in each),
        whole_file=any(one.whole_file for one in each),
    )


def _repository(repo: str | None, base: str | None, suites: list[Measured]) -> tuple[Path, Base | None]:
    sources = [suite.source for suite in suites if suite.source and suite.results]
    if len({source.tree if source.changes or not source.commit else source.commit for source in sources}) > 1:
        raise UserError("these runs measured different versions of the source, so their lines cannot be merged.")
    if sources and not (repo or base):
        if not tree_path(sources[0].tree).exists():
            raise UserError(
                f"the run's source is not in this cache. Name a checkout of {sources[0].commit} with --repo."
            )
        return tree_path(sources[0].tree), base_of(sources[0])
    folder = Path(repo or ".").resolve()
    if sources and (commit := sources[0].commit) and not _holds(folder, sources[0]):
        raise UserError(f"the run measured {commit}, which {folder} has not checked out. Name a checkout with --repo.")
    return folder, fork_point(folder, base) if base else None


def _holds(folder: Path, source: SourceRecord) -> bool:
    """CI's own merge of a pull request has another hash than ours, but the same parents."""
    found = try_git(folder, "rev-parse", "HEAD", "HEAD^@").text.split()
    return source.commit in found[:1] or {source.head, source.base} == set(found[1:])
