"""A source's history between the two ends. git does the graph work."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from rigrun.errors import UserError
from rigrun.stage.git import git, try_git
from rigrun.stage.mirror import Mirror


class Commits:
    """Both ends must be in the mirror, with their whole history."""

    def __init__(self, mirror: Mirror, good: str, bad: str, folder: Path) -> None:
        self.good, self.bad = good, bad
        self._path = mirror.path
        # Any run may fetch one commit alone, which hides its ancestors. So we keep the mirror's boundary as it is now.
        boundary = mirror.path / "shallow"
        (folder / "shallow").write_bytes(boundary.read_bytes() if boundary.exists() else b"")
        self._env = {"GIT_SHALLOW_FILE": str(folder / "shallow")}
        self.forks = try_git(self._path, "merge-base", "--all", good, bad, env=self._env).text.split()
        if good == bad:
            raise UserError(f"--good and --bad are the same commit, {good[:12]}.")
        if self.forks == [bad]:
            raise UserError(f"--bad {bad[:12]} is an ancestor of --good {good[:12]}. Are they swapped?")
        if not self.forks:
            raise UserError(f"--good {good[:12]} and --bad {bad[:12]} have no history in common.")
        newest_first = self._git("rev-list", "--topo-order", bad, f"^{good}").split()
        self.age = {commit: place for place, commit in enumerate(newest_first)}

    def suspects(self, good: Sequence[str], bad: str) -> dict[str, int]:
        """What may be the first bad commit, each with the number of others that trying it is sure to clear."""
        listed = self._git("rev-list", "--bisect-all", bad, "--not", *good)
        return {commit: int(cleared) for commit, cleared in re.findall(r"(?m)^(\w+) .*dist=(\d+)\)$", listed)}

    def most_informative(self, choices: Sequence[str], suspects: dict[str, int], avoid: Collection[str]) -> str:
        """The neighbours of a commit that does not build seldom do, so distance from those counts too."""
        avoided = [self.age[commit] for commit in avoid]
        return max(choices, key=lambda one: min([suspects[one], *(abs(self.age[one] - age) for age in avoided)]))

    def newest(self, commits: Sequence[str]) -> list[str]:
        """Those that are no ancestor of another."""
        return self._git("merge-base", "--independent", *commits).split()

    def subject(self, commit: str) -> str:
        subject = self._git("rev-list", "--max-count=1", "--format=%s", commit).partition("\n")[2]
        return "".join(character if character.isprintable() else " " for character in subject)

    def _git(self, *arguments: str) -> str:
        return git(self._path, *arguments, env=self._env)
