"""Which of the tree's launchers a row gets, and which script a single-node launcher would start."""

import shutil
import subprocess
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from rigrun.load.cluster import load_clusters

from .readers._rows import Row

_TEXT_TOOLS = ("basename", "cat", "cut", "dirname", "grep", "head", "sed", "seq", "tr")
_SECONDS = 20


class NoScriptError(Exception):
    """The row cannot start. Its text says why."""


class Script(NamedTuple):
    path: str
    workdir: str  # where the container has the tree


def launcher_of(node: str) -> str:
    return f"runners/launch_{node.partition('_')[0]}.sh"


class Launchers:
    def __init__(self, tree: Path, nodes: dict[str, list[str]]) -> None:
        self._tree, self._nodes = tree, nodes
        self._sites = [cluster.runners for cluster in load_clusters().values()]
        self._chosen: dict[str, str] = {}
        self._scripts: dict[tuple[str, ...], Script | str] = {}

    def type_of(self, runner: str) -> str:
        """Under --runner-node-filter, a row's runner is a node."""
        return next((kind for kind, nodes in self._nodes.items() if runner in nodes), runner)

    def node_for(self, runner: str) -> str:
        """A type may span sites, whose launchers differ. Prefer a node of the cluster that will get the row."""
        if runner not in self._chosen:
            # Some labels are known to GitHub alone. Those begin a launcher's name.
            named = sorted(self._tree.glob(f"runners/launch_{runner.removeprefix('cluster:')}*.sh"))
            nodes = self._nodes.get(runner) or [f"{file.stem.removeprefix('launch_')}_0" for file in named] or [runner]
            site = next((patterns for patterns in self._sites if _serves(patterns, runner)), ())
            self._chosen[runner] = next((node for node in nodes if _serves(site, node)), nodes[0])
        return self._chosen[runner]

    def launcher(self, node: str) -> str:
        if not (self._tree / launcher_of(node)).is_file():
            raise NoScriptError(f"This checkout of InferenceX has no {launcher_of(node)}, which the row needs.")
        return launcher_of(node)

    def script(self, row: Row, node: str, env: dict[str, str]) -> Script:
        """Rows that differ only in their numbers share one dry run."""
        key = (node, *(f"{name}={it}" for name, it in row.items() if isinstance(it, str | bool) and name != "exp-name"))
        key += (row["exp-name"].partition("_")[0],)
        if key not in self._scripts:
            self._scripts[key] = self._dry_run(self.launcher(node), env)
        if isinstance(found := self._scripts[key], str):
            raise NoScriptError(found)
        return found

    def _dry_run(self, launcher: str, env: dict[str, str]) -> Script | str:
        with tempfile.TemporaryDirectory() as scratch:
            tools, workspace = Path(scratch, "bin"), Path(scratch, "workspace")
            _link(tools, [Path(found) for name in _TEXT_TOOLS if (found := shutil.which(name))])
            _link(workspace, list(self._tree.iterdir()))
            own = {"PATH": tools, "HOME": scratch, "USER": "rigrun", "GITHUB_WORKSPACE": workspace}
            own["BASH_ENV"] = Path(__file__).with_name("dry_run.sh")
            try:
                done = subprocess.run(
                    [shutil.which("bash") or "bash", launcher],
                    cwd=workspace,
                    env=env | {name: str(value) for name, value in own.items()},
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    text=True,
                    errors="replace",
                    timeout=_SECONDS,
                    check=False,
                )
            except subprocess.TimeoutExpired:
                return f"A dry run of {launcher} did not end within {_SECONDS} s."
        if len(lines := done.stdout.splitlines()) < 2:
            said = [line for line in done.stderr.splitlines() if not line.startswith("+")]
            return f"{launcher} starts no script for this row. {' '.join(said[-3:])}".strip()
        if not (self._tree / lines[0]).is_file():
            return f"This checkout of InferenceX has no {lines[0]}, which {launcher} chooses for the row."
        return Script(lines[0], lines[1] or "/workspace")


def _serves(patterns: tuple[str, ...], runner: str) -> bool:
    return any(fnmatchcase(runner, pattern) for pattern in patterns)


def _link(folder: Path, targets: list[Path]) -> None:
    folder.mkdir()
    for target in targets:
        (folder / target.name).symlink_to(target)
