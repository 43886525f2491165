"""Resolves `requirements.in` into the `requirements.txt` beside it, with uv."""

import re
import shlex
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import uv

from rigrun.command_log import without_credentials
from rigrun.errors import UserError
from rigrun.files import rewrite
from rigrun.hosts.process import run_program
from rigrun.load.requirements import read_requirements
from rigrun.node.uv_settings import for_uv, pip_settings
from rigrun.node.venv_notes import CONSTRAINT, EXCLUDED, OVERRIDE, noted
from rigrun.node.venv_packages import normalised
from rigrun.pin.stated import REHEARSAL, Stated, read_text
from rigrun.stage.packaging.frameworks import TORCH_S_OWN

_NAME = re.compile(r"(?m)^\w[\w.-]*")
_INDEX_OPTION = re.compile(
    r"(?m)^(?:-i|-f|--(?:extra-)?index-url|--find-links|--no-index|--pre|--trusted-host|--(?:only|no)-binary)\b.*"
)


class Lock(NamedTuple):
    file: Path
    python: str | None
    vendor: frozenset[str]
    rehearsal: bool
    project: tuple[str, ...] = ()  # the lines of its venv, which stand in for a `.in` file
    recorded: str = ""  # the pins to start from, if there is no lock yet

    @property
    def wanted(self) -> Path:
        return self.file.with_suffix(".in")


def locks_of(suites: Iterable[Stated]) -> list[Lock]:
    """A lock that several venvs share leaves out the vendor packages of all."""
    locks: dict[Path, Lock] = {}
    for suite in suites:
        for file, venv in suite.locks:
            lock = locks.get(file) or Lock(file, venv.version, frozenset(), suite.name.endswith(REHEARSAL))
            locks[file] = lock._replace(vendor=lock.vendor | set(venv.vendor))
    return list(locks.values())


def relock(lock: Lock, upgrade: list[str]) -> list[str]:
    """Pins that still fit stay, unless `upgrade` has uv's options to move them. Returns what changed."""
    if not (lock.project or lock.wanted.is_file()):
        raise UserError(f"list the packages that it is for in {lock.wanted}.")
    wanted = "\n".join(lock.project) or read_text(lock.wanted)[0].replace("\r\n", "\n")
    before = read_text(lock.file)[0] if lock.file.exists() else ""
    resolved = _resolve(lock, wanted, before or lock.recorded, upgrade)
    entries = re.findall(r"(?m)^\w(?:.*\\\n)*.*", resolved)  # hashes continue a line
    if lock.rehearsal:
        entries = _portable(entries, wanted)
    heading = f"# Made from {'the project' if lock.project else lock.wanted.name} by `invoke pin --relock`."
    after = "\n".join([heading, *_INDEX_OPTION.findall(wanted), *entries, ""])
    with tempfile.NamedTemporaryFile(
        "w", dir=lock.file.parent, prefix=f".{lock.file.name}.", encoding="utf-8"
    ) as trial:
        print(after, file=trial, flush=True)
        read_requirements(Path(trial.name))  # such as an editable install, which no suite could load
    rewrite(lock.file, after.encode())
    return _changes(_versions(before), _versions(after))


def _resolve(lock: Lock, wanted: str, before: str, upgrade: list[str]) -> str:
    options = ["--no-header", "--no-annotate", "--no-strip-extras", "--no-python-downloads", *upgrade]
    own = [word for line in re.findall(r"(?m)^# *uv:(.*)", wanted) for word in shlex.split(line)]
    if lock.python and not any(word.startswith("--python-version") for word in own):
        options += ["--python-version", lock.python]
    with tempfile.TemporaryDirectory(prefix="rigrun-pin-") as scratch:
        as_pip, env = for_uv(pip_settings(sys.executable), wanted, Path(scratch))
        options = as_pip + options
        old = Path(scratch, "old.txt")
        old.write_text("".join(f"{name}=={version}\n" for name, version in _versions(before).items()))
        lists = {"excludes": [*lock.vendor, *noted(EXCLUDED, lock.project)]}
        lists |= {"overrides": noted(OVERRIDE, lock.project), "constraints": noted(CONSTRAINT, lock.project)}
        for name in filter(lists.get, lists):
            Path(scratch, name).write_text("\n".join(lists[name]))
            options += [f"--{name}", Path(scratch, name).as_uri()]
        source, feed = ("-", wanted.encode()) if lock.project else (lock.wanted.name, b"")
        command = [uv.find_uv_bin(), "pip", "compile", "--python", sys.executable, source, *options, *own]
        # uv prefers the versions in its output file, but among several indexes it can pass them over.
        binding, preferring = ["--constraints", old.as_uri()], ["--output-file", str(old)]
        for keeping in [preferring] if upgrade else [binding, preferring]:
            if not (done := run_program([*command, *keeping], feed=feed, cwd=lock.file.parent, env=env)).status:
                return done.text
    complaint = without_credentials(done.errors.decode(errors="replace").strip())
    raise UserError(f"cannot lock {'the project' if lock.project else lock.wanted}:\n{complaint}")


def _portable(entries: list[str], wanted: str) -> list[str]:
    """So that one lock installs from any index, with a CPU or a CUDA build of torch. What was asked for stays."""
    asked = {normalised(name) for name in _NAME.findall(wanted)}
    named = [(normalised(_NAME.findall(entry)[0]), entry) for entry in entries]
    has_torch = any(name == "torch" for name, _ in named)
    kept = [entry for name, entry in named if name in asked or not (has_torch and TORCH_S_OWN.fullmatch(name))]
    return [re.sub(r"(==[\w.!]+)\+[\w.]+", lambda pin: pin[0] if pin[0] in wanted else pin[1], entry) for entry in kept]


def _versions(lock: str) -> dict[str, str]:
    pins = re.findall(r"(?m)^(\w[\w.-]*)(?:\[.*\])? *== *([\w.!+]+)", lock)
    return {normalised(name): version for name, version in pins}


def _changes(before: dict[str, str], after: dict[str, str]) -> list[str]:
    names = sorted(name for name in before | after if before.get(name) != after.get(name))
    return [f"{name}: {before.get(name, 'none')} -> {after.get(name, 'none')}" for name in names]
