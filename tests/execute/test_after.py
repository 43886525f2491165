"""Jobs that follow failures, and read the files of a matrix."""

import shutil


def test_a_job_reads_what_others_left_and_follows_them_again_on_resumption(rig):
    rig.suite(
        {
            "t": {"matrix": {"N": [1, 2]}, "run": 'echo $N >"$JOB_DIR/n"; [[ $N = 1 || -e $SCRATCH/fixed ]]'},
            "built": {"matrix": {"N": [3, 4]}, "cache": True, "run": 'echo $N >"$JOB_DIR/n"'},
            "blocked": {"needs": "t", "run": "true"},
            "off": {"skip": "no FP8", "run": "true"},
            "sum": {
                "needs": "built",
                "after": ["t", "blocked", "off"],
                "run": "echo $FAILED_T $FAILED_BLOCKED $FAILED_OFF $(cat $FILES_T/t+?/n $FILES_BUILT/*/n)\n"
                "ls $FILES_BLOCKED $FILES_OFF >/dev/null; rm -r $FILES_T/*",
            },
        }
    )
    run = rig.run()
    assert (run.status, run.verdicts["blocked"], run.verdicts["sum"]) == (1, "blocked", "passed"), run.output
    assert run.log("sum") == "1 1 0 1 2 3 4\n"
    assert (run.files("t[2]") / "n").exists()

    (rig.scratch / "fixed").touch()
    shutil.rmtree(run.files("t[1]"))
    again = rig.run("--resume", run.folder)
    assert (again.status, again.log("sum")) == (0, "0 0 0 1 2 3 4\n"), again.output
    assert (again.jobs["t[1]"]["attempts"], again.jobs["built[3]"]["attempts"]) == (2, 1)
