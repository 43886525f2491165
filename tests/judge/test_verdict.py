PASS, FAIL, SKIP = (f"<testcase name='t{len(body)}'>{body}</testcase>" for body in ("", "<failure/>", "<skipped />"))


def junit(*cases, name="r.xml"):
    return f"""echo "<testsuite>{"".join(cases)}</testsuite>" >"$JOB_DIR/{name}" """


def test_junit_and_exit_status_must_both_be_good(rig):
    old = rig.write("old.xml", f"<testsuite>{PASS}</testsuite>")
    cases = {
        "good": (junit(PASS, SKIP), "passed"),
        "missing": ("true", "no-results"),
        "empty-file": ('touch "$JOB_DIR/r.xml"', "no-results"),
        "no-cases": (junit(), "no-results"),
        "all-skipped": (junit(SKIP), "no-results"),
        "cut-short": (f"""{junit(PASS, PASS)}; truncate -s -15 "$JOB_DIR/r.xml" """, "no-results"),
        "one-unreadable": (f'{junit(PASS)}; echo oops >"$JOB_DIR/other.xml"', "no-results"),
        "linked": (f'ln -s {old} "$JOB_DIR/r.xml"', "no-results"),
        "one-linked": (f'{junit(PASS)}; ln -s {old} "$JOB_DIR"', "no-results"),
        "one-dangling": (f'{junit(PASS)}; ln -s absent "$JOB_DIR/b.xml"', "no-results"),
        "other-link": (f'{junit(PASS)}; ln -s / "$JOB_DIR/data"; ln -s r.xml "$JOB_DIR/same.xml"', "passed"),
        "stale": (f'touch -d yesterday {old}; cp -p {old} "$JOB_DIR"', "no-results"),
        "misnamed": (junit(PASS, name="$(printf '\\377').xml"), "no-results"),
        "error-outside": (f"{junit(PASS)}; sed -i 's|.*|<testsuites>&<error/></testsuites>|' $JOB_DIR/r.xml", "tests"),
        "swallowed": (junit(PASS, FAIL), "tests"),
        "honest": (f"{junit(PASS, FAIL)}; exit 1", "tests"),
        "crashed-later": (f"{junit(PASS)}; exit 1", "exit"),
        "crashed-midway": (f"{junit(FAIL)}; kill -SEGV $$", "exit"),
    }
    jobs = {name: {"run": run, "junit": "*.xml"} for name, (run, _) in cases.items()}
    jobs["one-of-two"] = {"run": junit(PASS), "junit": ["r.xml", "second.xml"]}
    linked_folder = f'mkdir "$JOB_DIR/a"; {junit(PASS, name="a/old.xml")}; ln -s {old.parent} "$JOB_DIR/b"'
    jobs["linked-folder"] = {"run": linked_folder, "junit": "*/old.xml"}
    jobs["unnameable"] = {"run": "true", "junit": "x" * 300}
    first_try = f'mkdir "$SCRATCH/tried" || exit 0; {junit(PASS)}; false'
    jobs["earlier-attempt"] = {"run": first_try, "junit": "r.xml", "retries": 1}
    rig.suite(jobs)
    run = rig.run()
    expected = {name: verdict for name, (_, verdict) in cases.items()}
    assert run.verdicts == dict.fromkeys(jobs, "no-results") | expected
    assert run.status == 1
    assert "stale" in run.jobs["stale"]["message"]


def test_metrics_must_be_reported_and_within_bounds(rig):
    cases = {
        "at-least": ('{"speed": 10}', "passed"),
        "at-most": ('{"speed": 20}', "passed"),
        "slow": ('{"speed": 9.99}', "threshold"),
        "fast": ('{"speed": 21}', "threshold"),
        "other": ('{"sped": 15}', "no-results"),
        "text": ('{"speed": "15"}', "no-results"),
        "broken": ('{"speed": 15', "no-results"),
        "nan": ('{"speed": NaN}', "nan"),
    }
    job = {"reader": "json", "metrics": {"speed": {"better": "higher", "min": 10, "max": 20}}}
    jobs = {name: job | {"run": f"echo '{text}' >\"$JOB_DIR/metrics.json\""} for name, (text, _) in cases.items()}
    rig.suite(jobs | {"absent": job | {"run": "true"}})
    run = rig.run()
    assert run.verdicts == {name: verdict for name, (_, verdict) in cases.items()} | {"absent": "no-results"}
    assert run.jobs["slow"]["metrics"] == {"speed": 9.99}


def test_a_run_in_which_every_job_is_skipped_is_not_ok(rig):
    rig.suite({"a": {"run": "true", "skip": "no FP8 here"}, "b": {"run": "true", "needs": "a"}})
    run = rig.run()
    assert (run.status, run.report["ok"], run.report["success_rate"]) == (1, False, None)
    assert [job["status"] for job in run.jobs.values()] == ["skipped", "skipped"]


def test_a_junit_pattern_may_spell_out_the_job_dir(rig):
    rig.suite({"j": {"run": junit(PASS), "junit": ["$JOB_DIR/r.xml", "${JOB_DIR}/**/*.xml"]}})
    assert rig.run().verdicts == {"j": "passed"}


def test_a_junit_pattern_that_cannot_match_is_refused_before_any_work(rig):
    for pattern in ("**.xml", "."):
        rig.suite({"j": {"run": junit(PASS), "junit": pattern}})
        run = rig.run()
        assert "Write '*.xml', or '**/*.xml'" in run.stderr
        assert not run.folder.exists()


def test_the_cause_is_named_wherever_it_was_printed(rig):
    ecc, noise = "echo CUDA error: uncorrectable ECC error encountered", "seq 50"

    def served(line):
        return {"run": "true", "service": {"run": f"echo {line}; {noise}; exit 1", "ready": "false"}}

    jobs = {
        "exits": {"run": f"{ecc}; {noise}; exit 1"},
        "tests": {"run": f"{ecc}; {junit(PASS, FAIL)}; exit 1", "junit": "r.xml"},
        "hangs": {"run": f"{ecc}; sleep 300", "silence": "1s"},
        "crashes": {"run": f"echo '[rank1]: KeyError: rope'; {noise}; exit 1"},
        "starved": served("CUDA out of memory"),
        "broken": served("KeyError: rope"),
    }
    rig.suite(jobs)
    found = {name: (job["status"], job["reason"], job["lines"][0]) for name, job in rig.run().jobs.items()}
    assert found == dict.fromkeys(["exits", "tests", "hangs"], ("errored", "device-fault", ecc[5:])) | {
        "crashes": ("failed", "exit", "[rank1]: KeyError: rope"),
        "starved": ("failed", "out-of-memory", "CUDA out of memory"),
        "broken": ("failed", "service", "KeyError: rope"),
    }
