"""Bytecode goes from one job's tree to the next, and never to a source with another text."""

import os
import py_compile
import subprocess
import sys
from types import SimpleNamespace

from rigrun.node.steps import pycache

SHOW = "import app; print(app.VALUE, app.where.__code__.co_filename)"


def attempt(folder, name, value):
    work = folder / (name * 48)
    (work / "tree").mkdir(parents=True)
    (work / "tree/app.py").write_text(f"VALUE = {value}\ndef where(): ...")
    os.utime(work / "tree/app.py", (1000, 1000))
    job = SimpleNamespace(work=str(work), tree=f"{work}/tree", venv=f"{folder}/venv", has_results=True, secrets=())
    job.project = SimpleNamespace(keeps_bytecode=True)
    pycache.restore(made := SimpleNamespace(job=job, is_cancelled=False))
    return made


def imported(made):
    done = subprocess.run(
        [sys.executable, "-BEvc", SHOW], cwd=made.job.tree, capture_output=True, text=True, check=True
    )
    value, file = done.stdout.split()
    assert file == f"{made.job.tree}/app.py"
    return value, f"matches {file}" in done.stderr


def test_it_is_reused_for_the_same_text_alone(tmp_path):
    first = attempt(tmp_path, "a", 1)
    py_compile.compile(f"{first.job.tree}/app.py", invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    pycache.keep(first)
    assert imported(attempt(tmp_path, "b", 1)) == ("1", True)
    assert imported(attempt(tmp_path, "c", 2)) == ("2", False)  # of the same size and time


def test_what_was_compiled_before_an_edit_is_not_kept(tmp_path):
    first = attempt(tmp_path, "a", 1)
    source = tmp_path / ("a" * 48) / "tree/app.py"
    os.utime(py_compile.compile(source, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP), (2000, 2000))
    source.write_text(source.read_text().replace("1", "2"))
    os.utime(source, (1000, 1000))
    pycache.keep(first)
    assert imported(attempt(tmp_path, "b", 2)) == ("2", False)
