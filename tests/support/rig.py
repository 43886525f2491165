"""Drives rigrun as a user does: through `nox` and `invoke`, in a folder of its own."""

import json
import os
import re
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path
from typing import NamedTuple

import yaml

from rigrun.node import processes
from tests.support.needs import PROJECT

BIN = Path(sys.executable).parent
_OUTSIDE = re.compile(
    r"CI|GITHUB_.*|RIGRUN_.*|SLURM_.*|ZE_.*|.*_VISIBLE_DEVICES|HF_TOKEN|PYTEST_.*|PYTHONDONTWRITEBYTECODE"
)


class Outcome(NamedTuple):
    status: int
    stdout: str
    stderr: str
    folder: Path | None

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def report(self):
        assert (self.folder / "report.json").exists(), self.output
        return json.loads((self.folder / "report.json").read_text())

    @property
    def jobs(self):
        return {job["name"]: job for job in self.report["jobs"]}

    @property
    def verdicts(self):
        """Each job's reason, or its status if it has none."""
        return {name: job["reason"] or job["status"] for name, job in self.jobs.items()}

    def log(self, name):
        return (self.folder / self.jobs[name]["log"]).read_text()

    def files(self, name):
        return self.folder / self.jobs[name]["files"]


class Started(NamedTuple):
    process: subprocess.Popen
    folder: Path | None

    def wait(self, timeout=170):
        stdout, stderr = self.process.communicate(timeout=timeout)
        return Outcome(self.process.returncode, stdout, stderr, self.folder)

    def kill_with(self, supervisor):
        """The node program outlives the runner by a moment, in which it would clean up after the supervisor."""
        node_program = processes.inspect(int(supervisor)).parent
        self.process.kill()
        self.wait()
        wait_for(lambda: not is_running(node_program))
        os.kill(int(supervisor), signal.SIGKILL)


class Rig:
    def __init__(self, path):
        self.path = path
        self.cache = path / "cache"
        self.started = []
        for folder in ("suites", "bin", "scratch"):
            (path / folder).mkdir(parents=True)
        (path / "noxfile.py").write_text("from rigrun.sessions import register\n\nregister()\n")
        (path / "tasks.py").write_text("from rigrun.tasks import namespace\n")
        self.scratch = path / "scratch"
        self.env = {name: value for name, value in os.environ.items() if not _OUTSIDE.fullmatch(name)} | {
            "PATH": f"{path / 'bin'}:{os.environ['PATH']}",
            "RIGRUN_CACHE": str(self.cache),
            "RIGRUN_LOCKS": str(path / "locks"),
        }

    def use_bundled_suites(self):
        self.env["RIGRUN_SUITES"] = str(PROJECT / "suites")

    def write(self, name, content):
        """Text, or a value to be saved as YAML. A script gets its execute bit."""
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        text = (
            textwrap.dedent(content).lstrip("\n") if isinstance(content, str) else yaml.dump(content, sort_keys=False)
        )
        file.write_text(text)
        if text.startswith("#!"):
            file.chmod(0o755)
        return file

    def suite(self, jobs, name="s", **top):
        """Jobs see `$SCRATCH`, a folder that the test can watch."""
        env = {"SCRATCH": str(self.scratch), **top.pop("env", {})}
        return self.write(f"suites/{name}/suite.yaml", {**top, "env": env, "jobs": jobs})

    def clusters(self, **clusters):
        return self.write("ci/clusters.yaml", clusters)

    def spawn(self, program, *arguments, env=None, folder=None):
        process = subprocess.Popen(
            [BIN / program, *map(str, arguments)],
            cwd=self.path,
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )
        self.started.append(Started(process, folder))
        return self.started[-1]

    def start(self, *options, suite="s", env=None, nox=()):
        """`nox -s SUITE`, into a new folder unless the options name one."""
        named = [options[at + 1] for at, option in enumerate(options) if option in ("--out", "--resume")]
        folder = self.path / (named[0] if named else f"out{len(self.started)}")
        out = () if named else ("--out", folder)
        return self.spawn("nox", *nox, "-s", suite, "--", *out, *options, env=env, folder=folder)

    def run(self, *options, timeout=170, **settings):
        return self.start(*options, **settings).wait(timeout)

    def invoke(self, *arguments, env=None, folder=None):
        return self.spawn("invoke", *arguments, env=env, folder=folder).wait()

    def close(self):
        """A test that failed half-way leaves no job behind either."""
        for process, folder in list(self.started):
            if process.poll() is None:
                process.terminate()
            if not process.stdout.closed:
                process.communicate(timeout=30)
            if folder and (folder / "journal.jsonl").exists() and not (folder / "report.json").exists():
                self.invoke("cancel", "--run", folder)


def wait_for(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s"
        time.sleep(0.02)
    return value


def is_running(pid):
    try:
        return Path(f"/proc/{int(pid)}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
