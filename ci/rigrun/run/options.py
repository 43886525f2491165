"""The options of a run, as `nox -s SUITE -- --help` and `invoke run --help` describe them."""

OPTIONS = {
    "cluster": "run on this entry of the clusters file (default: RIGRUN_CLUSTER, else this machine)",
    "only": "run the jobs that fit this pattern, and what they need; * and ? are special (repeatable)",
    "last-failed": "run only the tests and jobs that failed last time",
    "fail-fast": "end the run at the first failure",
    "jobs": "run at most this many jobs at once",
    "out": "the run's folder (default: .rigrun/runs/<id>)",
    "resume": "continue the run in this folder: only what has not passed, or has changed, runs",
    "source": "NAME=PATH tests a working tree, NAME=@REF another commit (repeatable)",
    "against": "run each job with gated metrics in turns with its version at REF, or NAME=REF for one source",
    "rehearse": "run the suite's small CPU rehearsal",
    "no-rehearse": "never rehearse: missing hardware is an error",
    "dry-run": "show the plan and run nothing",
    "json": "with --dry-run, print the plan as JSON",
    "detach": "leave the run to its cluster, and return; `invoke attach` brings its report",
    "verbose": "show every ssh, rsync, git and scheduler command, with its time",
}
