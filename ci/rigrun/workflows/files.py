"""Workflows as text, and the folder that holds them. Only files that begin with our header are replaced."""

import difflib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from rigrun.errors import UserError, suggest
from rigrun.load.catalog import suites_folder
from rigrun.workflows.gather import gather
from rigrun.workflows.jobs import describe
from rigrun.workflows.steps import Home

HEADER = "# Written by `invoke workflows`. Change the suites' `ci` blocks, not this file.\n"


class _Dumper(yaml.SafeDumper):
    def represent_data(self, data: Any) -> yaml.Node:
        self.alias_key = None  # a value that is used twice is written twice
        if isinstance(data, dict):
            return self.represent_dict({key: value for key, value in data.items() if value is not None})
        if isinstance(data, list | tuple):
            return self.represent_sequence("tag:yaml.org,2002:seq", data, all(isinstance(it, str) for it in data))
        if isinstance(data, str):
            style = "|" if "\n" in data else '"' if data.startswith("actions/") else None
            return self.represent_scalar("tag:yaml.org,2002:str", data, style)
        return super().represent_data(data)


def render(chosen: list[str], home: Home | None) -> dict[str, str]:
    """The text of the chosen workflows, or of all, by file name."""
    workflows = gather()
    for name in chosen:
        if name not in workflows:
            raise UserError(f"--workflow: no suite has the workflow '{name}'. {suggest(name, workflows)}")
    workflows = {name: workflows[name] for name in chosen or workflows}
    for member, *_ in workflows.values():
        if not (home or member.ci.workflow.install or (suites_folder().parent / "ci/rigrun").is_dir()):
            example = 'pip install "git+https://github.com/org/rigrun@<commit>"'
            raise member.refuse(f"CI must install rigrun. Give 'workflow' the key 'install', such as: {example}")
    return {f"{name}.yml": _text(describe(name, members, home)) for name, members in workflows.items()}


def _text(workflow: dict[str, Any]) -> str:
    text = yaml.dump(workflow, Dumper=_Dumper, sort_keys=False, width=1000, allow_unicode=True)
    text = re.sub(r'(?m)^( +uses: )"(.*)"$', r"\1\2", text)  # an action's version becomes a comment
    head, jobs = text.split("\njobs:\n", 1)
    return f"{HEADER}{head}\n\njobs:" + re.sub(r"(?m)^  \S", r"\n\g<0>", jobs)


def changes(texts: dict[str, str], folder: Path, *, whole: bool) -> Iterator[tuple[Path, str, str]]:
    """Each file that differs, with its old and new text. With `whole`, one that no suite asks for should go."""
    for name in sorted({*texts, *(file.name for file in folder.glob("*.yml") if whole)}):
        file, new = folder / name, texts.get(name, "")
        old = file.read_text("utf-8-sig", "replace") if file.exists() else ""
        if old and not old.startswith(HEADER):
            if new:
                raise UserError(f"{file} was not written by rigrun. Remove it, or give the workflow another name.")
        elif old != new:
            yield file, old, new


def difference(file: Path, old: str, new: str) -> str:
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), str(file), "from the suites"))


def save(file: Path, text: str) -> None:
    if text:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")
    else:
        file.unlink()
