"""The SQLite file. All that is in it comes from runs' reports, so it can always be rebuilt."""

import contextlib
import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from rigrun.errors import UserError
from rigrun.history.entry import (
    DeviceTime,
    Entry,
    Subject,
    entry_of,
    subject_of,
    suites_aside,
    was_tried,
)
from rigrun.load.cluster import cache_folder
from rigrun.load.project import HISTORY_NAME, project_folder
from rigrun.node.files import read_text
from rigrun.report.model import hardware_label
from rigrun.results import JobResult, Run

VERSION = 1
_APPLICATION = int.from_bytes(b"rigr")
_PATIENCE = 30  # seconds to wait for another writer
_SCHEMA = Path(__file__).with_name("schema.sql")


class SuiteUsage(Struct, frozen=True):
    suite: str
    hardware: str
    runs: int
    jobs: int
    passed: int
    device_hours: float
    sampled_hours: float | None = None  # None: unknown
    used_hours: float | None = None  # of those


class RecordedRun(Run, frozen=True, kw_only=True):
    """A run, with what its report added."""

    ok: bool | None = None
    parts: tuple[tuple[str, str, bool], ...] = ()  # each suite and hardware, and whether it was red
    page: str = ""  # its report.html: a full path, or one from the top of where it was published


class _Sampled(Struct, gc=False):
    """The part of an entry that is read of every result."""

    run: str
    device_time: DeviceTime | None = None


_entry = msgspec.json.Decoder(Entry).decode
_JOB = "(SELECT id FROM jobs WHERE suite = ? AND name = ? AND hardware = ?)"
_OF_RUN = "job IN (SELECT id FROM jobs) AND started = ? AND run = ?"  # in this form it uses the primary key


def history_file() -> Path:
    named = os.environ.get("RIGRUN_HISTORY")
    words = ["history", *re.findall(r"\w+", read_text(str(project_folder() / HISTORY_NAME)), re.ASCII)]
    return Path(named).expanduser().resolve() if named else cache_folder() / f"{'-'.join(words)[:200]}.sqlite"


@contextlib.contextmanager
def open_store(*, write: bool = False) -> Iterator["Store"]:
    """One transaction. Reading creates no file. There is no write-ahead log, which would not work over NFS."""
    file = history_file()
    try:
        if write:
            file.parent.mkdir(parents=True, exist_ok=True)
        place = file if write or _has_content(file) else ":memory:"
        with contextlib.closing(sqlite3.connect(place, _PATIENCE, isolation_level=None)) as database:
            database.execute("PRAGMA synchronous = NORMAL")
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            _prepare(database)
            yield Store(database)
            database.execute("COMMIT" if write else "ROLLBACK")
    except (OSError, sqlite3.Error, msgspec.DecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise UserError(
            f"the history in {file} cannot be {'written' if write else 'read'}: {cause}. "
            "Set RIGRUN_HISTORY to another file, and fill that with `invoke history --restore`."
        ) from None


@contextlib.contextmanager
def memory_store() -> Iterator["Store"]:
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        _prepare(database)
        yield Store(database)


def _has_content(file: Path) -> bool:
    try:
        return file.stat().st_size > 0
    except FileNotFoundError:
        return False


def _prepare(database: sqlite3.Connection) -> None:
    application, version, tables = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not tables:
        # Not `executescript`, which would end the transaction.
        marks = f"PRAGMA application_id = {_APPLICATION}", f"PRAGMA user_version = {VERSION}"
        for statement in (*_SCHEMA.read_text().split(";"), *marks):
            database.execute(statement)
    elif application != _APPLICATION:
        raise sqlite3.DatabaseError("it is another program's database")
    elif version != VERSION:
        raise sqlite3.DatabaseError(f"it has version {version}, and this rigrun knows version {VERSION}")


class Store:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._ask = database.execute
        self._each = database.executemany
        self._records: dict[str, Run] = {}

    def add(self, run: Run, jobs: Sequence[JobResult]) -> bool:
        """False if the run is there already. A resumed run replaces its earlier self, unless it left the mainline."""
        if earlier := self._ask("SELECT started, id, ended FROM runs WHERE name = ?", [run.id]).fetchone():
            if _rank(self.record_of(run.id)) >= _rank(run):
                return False
            del self._records[run.id]
            self._ask(f"DELETE FROM results WHERE {_OF_RUN}", earlier[:2])
            self._ask("DELETE FROM usage WHERE run = ?", [earlier[1]])
            self._ask("DELETE FROM runs WHERE id = ?", [earlier[1]])
        row = run.id, run.started, run.ended or 0, msgspec.json.encode(run).decode()
        number = self._ask("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
        tried = {subject_of(job): job for job in jobs if was_tried(job) and not run.selection.partial}
        self._note_jobs(run, tried)
        aside = suites_aside(run)
        rows = [
            (*subject, run.started, number, job.suite not in aside, _is_good(job), _encoded(run, job))
            for subject, job in tried.items()
        ]
        self._each(f"INSERT INTO results VALUES ({_JOB}, ?, ?, ?, ?, ?)", rows)
        self._each(
            "INSERT INTO usage VALUES (?, ?, ?, 1, ?, ?) ON CONFLICT (run, suite, hardware) DO UPDATE SET "
            "jobs = jobs + 1, passed = passed + excluded.passed, seconds = seconds + excluded.seconds",
            [
                (number, job.suite, hardware_label(job), job.status == "passed", job.device_seconds)
                for job in jobs
                if job.status != "skipped" and not job.setup
            ],
        )
        return True

    def _note_jobs(self, run: Run, jobs: dict[Subject, JobResult]) -> None:
        rows = []
        for subject, job in jobs.items():
            timed = run.started if job.status == "passed" and not job.cached else 0
            notable = bool(job.metrics or job.flaky or job.flaky_tests or job.went_wrong)
            rows.append((*subject, job.seconds, timed, notable))
        self._each(
            "INSERT INTO jobs VALUES (NULL, ?, ?, ?, ?, ?, ?) ON CONFLICT (suite, name, hardware) DO UPDATE SET "
            "seconds = CASE WHEN excluded.timed >= timed THEN excluded.seconds ELSE seconds END, "
            "timed = max(timed, excluded.timed), notable = notable OR excluded.notable",
            rows,
        )

    def note_report(self, run: RecordedRun) -> None:
        """Not of a run that has been resumed since. A page on this machine is kept rather than a repository's."""
        self._ask(
            "UPDATE runs SET record = ? WHERE name = ? AND ended = ? AND (? OR NOT instr(record, ?))",
            (msgspec.json.encode(run).decode(), run.id, run.ended or 0, run.page.startswith("/"), '"page":"/'),
        )

    def note_restored(self, stamp: str) -> None:
        self._ask("INSERT OR IGNORE INTO restored VALUES (?)", [stamp])

    def restored(self) -> set[str]:
        return {stamp for (stamp,) in self._ask("SELECT stamp FROM restored")}

    def count_runs(self) -> int:
        return int(self._ask("SELECT count(*) FROM runs").fetchone()[0])

    def entries(
        self, subject: Subject, limit: int, *, but: str = "", passed: bool = False, mainline: bool = True
    ) -> list[Entry]:
        """The latest, oldest first, leaving out the run `but`."""
        rows = self._ask(
            f"SELECT entry FROM results WHERE job = {_JOB} AND mainline >= ? AND passed >= ? "
            "AND run IS NOT (SELECT id FROM runs WHERE name = ?) ORDER BY started DESC, run DESC LIMIT ?",
            (*subject, mainline, passed, but, limit),
        ).fetchall()
        return [_entry(text) for (text,) in reversed(rows)]

    def entries_since(self, subject: Subject, since: float, limit: int = -1) -> Iterator[Entry]:
        """Of the mainline, newest first."""
        query = f"SELECT entry FROM results WHERE job = {_JOB} AND mainline AND started >= ?"
        rows = self._ask(f"{query} ORDER BY started DESC, run DESC LIMIT ?", (*subject, since, limit))
        return (_entry(text) for (text,) in rows)

    def last_full(self, subject: Subject) -> Entry | None:
        """The latest run of the mainline that has a count of tests to hold others to."""
        query = f"SELECT entry FROM results WHERE job = {_JOB} AND mainline ORDER BY started DESC, run DESC"
        for (text,) in self._ask(query, subject):
            if (entry := _entry(text)).tests:
                return entry
            if entry.status == "passed" and not entry.is_uncounted:  # a job without tests, such as a benchmark
                break
        return None

    def has_regressed(self, subject: Subject) -> bool:
        query = f"SELECT 1 FROM results WHERE job = {_JOB} AND NOT passed AND instr(entry, ?) LIMIT 1"
        return bool(self._ask(query, (*subject, '"regressed":true')).fetchone())

    def subjects(self) -> list[Subject]:
        return [Subject(*row) for row in self._ask("SELECT suite, name, hardware FROM jobs")]

    def seconds(self, suite: str) -> dict[tuple[str, ...], float]:
        """How long each subject took when it last passed."""
        rows = self._ask("SELECT suite, name, hardware, seconds FROM jobs WHERE suite = ? AND timed", [suite])
        return {row[:3]: row[3] for row in rows}

    def notable(self) -> list[Subject]:
        """Those that have had a metric, a failure or a flake."""
        return [
            Subject(*row) for row in self._ask("SELECT suite, name, hardware FROM jobs WHERE notable ORDER BY 1, 2, 3")
        ]

    def usage(self, since: float) -> list[SuiteUsage]:
        rows = self._ask(
            "SELECT suite, hardware, count(*), sum(jobs), sum(passed), sum(seconds) / 3600 "
            "FROM usage JOIN runs ON runs.id = run WHERE started >= ? GROUP BY 1, 2",
            [since],
        )
        return [SuiteUsage(*row) for row in rows]

    def device_times(self, since: float) -> Iterator[tuple[Subject, str, DeviceTime]]:
        """Each with its run. A subject's oldest come first."""
        rows = self._ask(
            "SELECT suite, name, hardware, entry FROM jobs JOIN results ON job = jobs.id "
            "WHERE started >= ? AND instr(entry, ?) ORDER BY job, started",
            (since, '"device_time":'),
        )
        decode = msgspec.json.Decoder(_Sampled).decode
        return ((Subject(*row[:3]), it.run, it.device_time) for row in rows if (it := decode(row[3])).device_time)

    def runs_with_bad_hardware(self, since: float) -> list[Run]:
        """Oldest first."""
        query = "SELECT record FROM runs WHERE started >= ? AND instr(record, ?) ORDER BY started"
        return [msgspec.json.decode(record, type=Run) for (record,) in self._ask(query, (since, '"bad_hardware":[{'))]

    def latest_runs(self, suites: Sequence[str], limit: int = -1, since: float = 0) -> list[RecordedRun]:
        among = f"AND id IN (SELECT run FROM usage WHERE suite IN ({','.join('?' * len(suites))}))" if suites else ""
        query = f"SELECT id, record FROM runs WHERE started >= ? {among} ORDER BY started DESC, id DESC LIMIT ?"
        rows = self._ask(query, [since, *suites, limit]).fetchall()
        return [self._with_verdict(number, msgspec.json.decode(record, type=RecordedRun)) for number, record in rows]

    def _with_verdict(self, number: int, run: RecordedRun) -> RecordedRun:
        """Without a report of its own, as from release 0.1 or a merged report, it is ok only if each job passed."""
        if run.ok is not None:
            return run
        rows = self._ask("SELECT suite, hardware, passed < jobs FROM usage WHERE run = ?", [number])
        parts = tuple((suite, hardware, bool(is_red)) for suite, hardware, is_red in rows)
        return replace(run, ok=bool(parts) and not any(part[2] for part in parts), parts=parts)

    def record_of(self, name: str) -> Run:
        if name not in self._records:
            (record,) = self._ask("SELECT record FROM runs WHERE name = ?", [name]).fetchone()
            self._records[name] = msgspec.json.decode(record, type=Run)
        return self._records[name]

    def run(self, name: str) -> tuple[Run, dict[Subject, Entry]] | None:
        if not (found := self._ask("SELECT started, id, record FROM runs WHERE name = ?", [name]).fetchone()):
            return None
        rows = self._ask(
            f"SELECT suite, name, hardware, entry FROM results JOIN jobs ON jobs.id = job WHERE {_OF_RUN}", found[:2]
        )
        return msgspec.json.decode(found[2], type=Run), {Subject(*row[:3]): _entry(row[3]) for row in rows}


def _rank(run: Run) -> tuple[bool, float]:
    return run.provenance.off_mainline == {} and not run.for_pull_request, run.ended or 0


def _is_good(job: JobResult) -> bool:
    """Disturbed passes must not push the others out of the runs that the gate learns from."""
    return job.status == "passed" and not job.disturbed


def _encoded(run: Run, job: JobResult) -> str:
    return msgspec.json.encode(entry_of(run, job)).decode()
