"""Turns a suite's sources and files into trees, and records what each really was."""

import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from rigrun.errors import UserError, suggest
from rigrun.load.suite import PinnedBy, Source, Suite
from rigrun.node.files import mounts_below
from rigrun.plan.job import digest
from rigrun.results import SourceRecord
from rigrun.stage.git import try_git
from rigrun.stage.listing import printable
from rigrun.stage.mirror import Mirror, reachable_tags
from rigrun.stage.packaging.key import packaging_key
from rigrun.stage.prepare import prepare
from rigrun.stage.snapshot import (
    Snapshot,
    files_snapshot,
    folder_snapshot,
    is_behind_link,
    plain_snapshot,
    remove,
    snapshot,
)
from rigrun.stage.store import Tree, stored_tree, tree_path
from rigrun.stage.submodules import fill_submodules, gitlinks, register_submodules

_CHANGES_RECORDED = 1000
_LAYOUT = 2  # raise it when the same source gives another tree, so that cached ones are not reused


def parse_overrides(options: Iterable[str]) -> dict[str, str]:
    """`--source` options as name -> `@REF` or an absolute path."""
    overrides = {}
    for option in options:
        name, _, value = option.partition("=")
        if value in ("", "@") or name in overrides:
            raise UserError(f"--source '{option}' must be NAME=PATH or NAME=@REF, once for each name.")
        if value.startswith("@+") or (value.startswith("@") and value.endswith("+")):
            raise UserError(f"--source '{option}': a merge is NAME=@HEAD+BASE, such as @refs/pull/12/head+main.")
        if not value.startswith("@") and not Path(value).expanduser().is_dir():
            raise UserError(f"--source '{option}': {value} is not a folder. For a branch or commit, write @{value}.")
        overrides[name] = value if value.startswith("@") else str(Path(value).expanduser().resolve())
    return overrides


def check_overrides(overrides: Iterable[str], suites: Iterable[Suite]) -> None:
    names = {name for suite in suites for name in suite.spec.sources}
    for name in overrides:
        if name not in names:
            raise UserError(f"--source: there is no source '{name}' in this run. {suggest(name, sorted(names))}")


class _Located(NamedTuple):
    record: SourceRecord
    content: object  # what identifies it
    lay_out: Callable[[Path, dict[str, str] | None], None]  # in a folder, with these tags
    url: str | None  # that its submodules count from; None if they stay as they are on disk
    find_tags: Callable[[], dict[str, str]]


class Sources:
    """The sources of one run. A ref is resolved once, and stays resolved when the run is resumed."""

    def __init__(
        self, overrides: Mapping[str, str], site_env: Mapping[str, str], earlier: Collection[SourceRecord] = ()
    ) -> None:
        self._overrides = overrides
        self._site_env = site_env
        self._resolved = {ref: commit for record in earlier for ref, commit in _resolutions(record).items()}
        self._earlier_trees = {record.tree for record in earlier}
        self._trees: dict[tuple[str, str | None], Tree] = {}
        self.records: list[SourceRecord] = []

    def overriding(self, name: str, value: str) -> "Sources":
        """Another version of one source. A branch that both follow is at the same commit in both."""
        other = Sources({**self._overrides, name: value}, self._site_env)
        other._resolved, other._earlier_trees = self._resolved, self._earlier_trees
        return other

    def files(self, suite: Suite) -> Tree:
        if (suite.name, None) not in self._trees:
            if not suite.files.is_dir():
                raise UserError(f"{suite.file}: 'files' names {suite.files}, which is not a folder.")
            files = plain_snapshot(suite.files, leave=[suite.file])
            self._trees[suite.name, None] = stored_tree(digest(files.content()), files.copy_to)
        return self._trees[suite.name, None]

    def tree(self, suite: Suite, name: str) -> Tree:
        if name not in suite.spec.sources:
            raise UserError(f"{suite.name} has no source '{name}'. {suggest(name, suite.spec.sources)}")
        if (suite.name, name) not in self._trees:
            try:
                self._trees[suite.name, name] = self._stage(suite, name, suite.spec.sources[name])
            except UserError as error:
                raise UserError(f"source '{name}' of {suite.name}: {error}") from None
        return self._trees[suite.name, name]

    def record(self, suite: Suite, name: str) -> SourceRecord:
        """Of one that is staged."""
        return next(it for it in self.records if (it.suite, it.name) == (suite.name, name))

    def packaging_key(self, suite: Suite, name: str) -> str:
        """Names all in a source that its install can depend on, so that most edits leave it as it is."""
        tree, record, source = self.tree(suite, name), self.record(suite, name), suite.spec.sources[name]
        is_told = record.commit and len(record.changes) < _CHANGES_RECORDED and not (source.prepare or source.replace)
        return packaging_key(tree.path, record, has_tags=source.tags) if is_told else tree.key

    def _stage(self, suite: Suite, name: str, source: Source) -> Tree:
        record, content, lay_out, url, find_tags = self._locate(suite, name, may_link=not source.prepare)
        if source.tags and not (record.commit or source.working_tree):
            raise UserError(f"'tags' needs a git repository, and {record.url} is a plain folder.")
        tags = find_tags() if source.tags and record.commit else None
        place = len(self.records)  # before the sources that go inside it
        inserts = {path: self.tree(suite, other) for path, other in source.replace.items()}
        env = {**suite.spec.env, **self._site_env} if source.prepare else {}

        def fill(folder: Path) -> None:
            lay_out(folder, tags)
            if source.submodules and url is not None and (folder / ".git").exists():
                fill_submodules(folder, url, leave=inserts, recursive=source.recursive)
            for path, tree in inserts.items():
                _insert(tree, folder, path)
            register_submodules(folder)
            if source.prepare:
                prepare(source.prepare, folder, env)

        inserted = {path: tree.key for path, tree in inserts.items()}
        recipe = [source.submodules and url is not None, source.recursive, inserted, source.prepare, env]
        key = digest([content, *recipe])  # as release 0.1 named it: a run of that keeps its trees, and so its passes
        if tags or key not in self._earlier_trees or not tree_path(key).exists():
            key = digest([_LAYOUT, content, tags, *recipe])
        tree = _part_of(stored_tree(key, fill), source.only) if source.only else stored_tree(key, fill)
        self.records.insert(place, replace(record, name=name, tree=tree.key))
        return tree

    def _locate(self, suite: Suite, name: str, *, may_link: bool) -> _Located:
        source, override = suite.spec.sources[name], self._overrides.get(name, "")
        if source.like and not override:
            return self._locate(suite, source.like, may_link=may_link)
        source = suite.spec.sources[source.like or name]
        record = SourceRecord(suite=suite.name, name=name, url=str(source.path or ""), commit=None, origin="pin")
        if not override.startswith("@") and (override or source.working_tree):
            state = snapshot(Path(override)) if override else _folder(Path(source.url))
            changes = list(map(printable, state.changed_paths()))
            record = replace(
                record,
                url=override or source.url,
                commit=state.commit,
                origin="working-tree",
                changes=tuple(changes[:_CHANGES_RECORDED]),
                base_tree=_folder_tree(source.path).key if source.path else None,
            )
            return _on_disk(record, state, source.url if override else None, may_link=may_link)
        if source.path:
            if override:
                raise UserError(f"it is a plain folder, so it has no '{override}'. Give a path instead.")
            return _on_disk(record, _folder(source.path), "", may_link=may_link)
        if source.pinned_by and not (override or source.commit or source.branch):
            source = replace(source, commit=_stated_commit(self.tree(suite, source.pinned_by.source), source.pinned_by))
        mirror = Mirror(source.url)
        record = self._resolve(replace(record, url=mirror.shown), mirror, source, override[1:])
        commit = str(record.commit)
        url = _origin_of(source.url) if source.working_tree else source.url
        return _Located(record, commit, partial(mirror.check_out, commit), url, partial(mirror.tags, commit))

    def _resolve(self, record: SourceRecord, mirror: Mirror, source: Source, asked: str) -> SourceRecord:
        def commit_of(ref: str) -> str:
            if not self._resolved.get((mirror.shown, ref)):
                self._resolved[mirror.shown, ref] = mirror.fetch(ref)
            return str(self._resolved[mirror.shown, ref])

        if "+" in asked:
            head, base = map(commit_of, asked.rsplit("+", 1))
            return replace(
                record, origin="pull-request", ref=asked, commit=mirror.merge(head, base), head=head, base=base
            )
        if ref := asked or source.branch:
            return replace(record, commit=commit_of(ref), origin=mirror.kind_of(ref), ref=ref)
        return replace(record, commit=source.commit)


def _stated_commit(tree: Tree, pin: PinnedBy) -> str:
    file = tree.path / pin.file
    text = file.read_text(errors="replace") if file.is_file() else ""
    after = r"(?<![\w-])" * pin.after[:1].isalnum() + re.escape(pin.after)  # not the end of a longer key
    commits: set[str] = set(re.findall(rf"(?m)^[^#\n]*?{after}[ \t'\"]*([0-9a-f]{{40}})\b", text))
    if len(commits) != 1:
        raise UserError(f"{pin.file} of '{pin.source}' must state one commit after '{pin.after}', not {len(commits)}.")
    return commits.pop()


def _part_of(tree: Tree, paths: Iterable[str]) -> Tree:
    """It is named after those files alone, so what is built from it outlasts changes to the others."""
    if missing := [path for path in paths if not (tree.path / path).is_file()]:
        raise UserError(f"'only' names {missing[0]}, which is no file of it.")
    part = files_snapshot(tree.path, paths)
    return stored_tree(digest(part.content()), part.copy_to)


def _origin_of(clone: str) -> str:
    return try_git(Path(clone), "remote", "get-url", "origin").text.strip() or clone


def _on_disk(record: SourceRecord, state: Snapshot, url: str | None, *, may_link: bool) -> _Located:
    record = replace(record, mounts=tuple(sorted(map(printable, state.mounts))))
    lay_out = partial(state.copy_to, may_link=may_link)
    return _Located(record, state.content(), lay_out, url, partial(reachable_tags, state.folder, "HEAD"))


def _resolutions(record: SourceRecord) -> dict[tuple[str, str], str | None]:
    if record.ref and record.base:
        head, base = record.ref.rsplit("+", 1)
        return {(record.url, head): record.head, (record.url, base): record.base}
    return {(record.url, record.ref): record.commit} if record.ref else {}


def _folder(path: Path) -> Snapshot:
    if not path.is_dir():
        raise UserError(f"'path' names {path}, which is not a folder.")
    state = folder_snapshot(path.resolve())
    if not (state.commit or state.changes) and any(path.iterdir()):
        raise UserError(f"'path' names {path}, but all that is in it is ignored by git, or is mounted there.")
    return state


def _folder_tree(path: Path) -> Tree:
    files = _folder(path)
    return stored_tree(digest(files.content()), files.copy_to)


def _insert(tree: Tree, folder: Path, path: str) -> None:
    place = folder / path
    # After a misspelling, jobs would test the submodule and pass for the source that was to replace it.
    if (folder / ".git").exists() and (place == folder or not os.path.lexists(place)):
        raise UserError(f"'replace' names {path}, which is no submodule of it. {suggest(path, gitlinks(folder))}")
    if is_behind_link(place):
        raise UserError(f"'replace' cannot go through the symbolic link above {place.name}.")
    remove(place)
    mounts = [tree.path / name for name in mounts_below(tree.path)]
    shutil.copytree(tree.path, place, True, lambda at, _: [mount.name for mount in mounts if mount.parent == Path(at)])
