"""Asks a project's build backend for its metadata, which is the only way to read a setup.py."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from rigrun.command_log import without_credentials
from rigrun.errors import UserError
from rigrun.hosts.environment import INHERITED
from rigrun.hosts.process import Completed, run_program
from rigrun.hosts.program import confined
from rigrun.node.environment import select
from rigrun.node.uv_settings import for_uv, pip_settings
from rigrun.plan.job import digest
from rigrun.stage.packaging.package import Package
from rigrun.stage.store import stored_tree

_SECONDS = 600
# As PEP 517 has it, where making metadata alone is optional.
# The packages beside rigrun show through, as many a setup.py imports torch.
_ASK = """
import pkgutil, site, sys, zipfile
backend, out, tools, *paths = sys.argv[1:]
sys.path[:0] = [*paths, tools]
site.addsitedir(tools)
hooks = pkgutil.resolve_name(backend)
if hasattr(hooks, "prepare_metadata_for_build_wheel"):
    hooks.prepare_metadata_for_build_wheel(out)
else:
    zipfile.ZipFile(f"{out}/{hooks.build_wheel(out)}").extractall(out)
"""


def ask_backend(package: Package, key: str) -> str:
    """The text of its METADATA."""

    def ask(folder: Path) -> None:
        tools = stored_tree(
            digest([sys.version, package.build_requires]), lambda it: _install(package.build_requires, it)
        )
        with tempfile.TemporaryDirectory(prefix="rigrun-metadata-") as scratch:
            copy, out = Path(scratch, "tree"), Path(scratch, "out")
            shutil.copytree(package.top, copy, symlinks=True)  # a backend writes there
            out.mkdir()
            backend, paths = package.build_system["build-backend"], package.build_system.get("backend-path", ())
            env = select(os.environ, INHERITED)
            env["PATH"] = f"{tools.path}/bin:{env.get('PATH', os.defpath)}"
            command = confined(sys.executable, "-IB", "-c", _ASK, backend, str(out), str(tools.path), *paths)
            done = run_program(command, cwd=copy / package.name, env=env, timeout=_SECONDS)
            if done.status or not (found := list(out.glob("*.dist-info/METADATA"))):
                advice = "If it runs only on the cluster, name a lock as 'requirements'."
                raise UserError(f"its build backend did not give its dependencies. {advice}\n{_last_lines(done)}")
            shutil.copy(found[0], folder)

    return (stored_tree(digest(["metadata", key, package.name]), ask).path / "METADATA").read_text()


def _install(requires: Iterable[str], folder: Path) -> None:
    import uv

    with tempfile.TemporaryDirectory(prefix="rigrun-metadata-") as scratch:
        options, env = for_uv(pip_settings(sys.executable), "", Path(scratch))
        target = ["--python", sys.executable, "--target", str(folder), "--link-mode=copy", "--compile-bytecode"]
        command = [uv.find_uv_bin(), "pip", "install", "--requirements", "-", *target, *options]
        if (done := run_program(command, feed="\n".join(requires).encode(), cwd=Path(scratch), env=env)).status:
            raise UserError(f"cannot install its build backend:\n{_last_lines(done)}")


def _last_lines(done: Completed) -> str:
    return without_credentials("\n".join(done.errors.decode(errors="replace").strip().splitlines()[-10:]))
