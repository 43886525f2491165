import contextlib
from pathlib import Path

from tests.support.devices import note, noted, release, until

TOKEN = "tok/3f9a.77&c1*d0e"
KEY = "-----BEGIN KEY-----\nfirst9line7of5key\r\nsecond8line6of4key\n"
FAILING = (
    """echo "<testsuite><testcase name='t'><failure message='$TOKEN'/></testcase></testsuite>" >"$JOB_DIR/r.xml" """
)


def holders(text, *folders):
    files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
    return [file for file in files if text.encode() in file.read_bytes()]


def command_lines():
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            yield file.read_bytes()


def test_secrets_reach_their_job_alone_and_are_kept_nowhere(rig):
    run = f"""
        echo "whole $TOKEN $LONGER"; echo "$KEY" >&2
        printf 'split %s' "${{TOKEN:0:6}}"; sleep 0.2; echo "${{TOKEN:6}} end"
        printf 'a %s' "$TOKEN" >"$JOB_DIR/script"; chmod +x "$JOB_DIR/script"
        {FAILING.replace("$TOKEN", "${TOKEN//&/'&amp;'}")}
        {until("go")}
    """
    service = {"run": 'echo "$TOKEN"; echo up; sleep 300', "ready": 'test -s "$JOB_DIR/../service.log"'}
    job = {
        "secrets": ["TOKEN", "KEY", "LONGER"],
        "run": f"{note('began')}; {run}",
        "junit": "r.xml",
        "service": service,
    }
    rig.suite({"j": job | {"cleanup": 'echo "$TOKEN"'}, "other": {"run": 'echo "${TOKEN-unset}"'}})
    started = rig.start(env={"TOKEN": TOKEN, "KEY": KEY, "LONGER": f"{TOKEN}-6suffix"})
    noted(rig, "began")
    assert not any(TOKEN.encode() in line for line in command_lines())
    release(rig)
    run = started.wait()
    assert run.verdicts == {"j": "tests", "other": "passed"}
    assert run.log("other") == "unset\n"
    assert "whole *** ***\n" in run.log("j")
    assert "split *** end\n" in run.log("j")
    assert (run.files("j") / "script").read_bytes() == b"a ***"
    assert (run.files("j") / "script").stat().st_mode & 0o100
    for part in ("3f9a.77", "c1*d0e", "first9line", "second8line", "6suffix"):
        assert part not in run.output
        assert not holders(part, run.folder, rig.cache)


def test_files_are_masked_without_the_runner(rig):
    secret = TOKEN.replace("&", "")
    build = {"secrets": "TOKEN", "cache": True, "run": 'echo "$TOKEN" >"$JOB_DIR/config"'}
    job = {"needs": "build", "secrets": "TOKEN", "junit": "r.xml", "run": f"{FAILING}; {note('began')}; sleep 300"}
    rig.suite({"build": build, "j": job})
    started = rig.start(env={"TOKEN": secret})
    noted(rig, "began")
    started.process.kill()
    cancelled = rig.invoke("cancel", "--run", started.folder, folder=started.folder)
    assert cancelled.verdicts == {"build": "passed", "j": "cancelled"}
    assert "***" in (cancelled.files("j") / "r.xml").read_text()
    assert not holders(secret, started.folder, rig.cache)


def test_what_a_killed_script_left_unmasked_stays_out_of_the_report(rig):
    secret = TOKEN.replace("&", "")
    rig.suite({"j": {"secrets": "TOKEN", "junit": "r.xml", "run": f"{FAILING}; {note('script', '$PPID')}; sleep 300"}})
    started = rig.start(env={"TOKEN": secret})
    (script,) = noted(rig, "script")
    started.kill_with(script)
    assert secret not in rig.invoke("cancel", "--run", started.folder).output
    assert started.folder not in {file.parent for file in holders(secret, started.folder)}


def test_a_secret_is_masked_as_bash_quotes_it_and_in_a_links_target(rig):
    run = 'set -x; : "$TOKEN"; set +x; declare -p TOKEN; ln -s "/data/$TOKEN" "$JOB_DIR/link"'
    rig.suite({"j": {"secrets": "TOKEN", "run": run}})
    outcome = rig.run(env={"TOKEN": r"""pa$s"w\\zz'q9x"""})
    assert (outcome.log("j").count("***"), "q9x" in outcome.log("j")) == (2, False)
    assert str((outcome.files("j") / "link").readlink()) == "/data/***"


def test_no_tree_keeps_a_secret_and_no_other_job_prints_one(rig):
    remote = 'git init -q; git remote add origin "https://u:$TOKEN@example.invalid/r"'
    jobs = {
        "fetch": {"secrets": "TOKEN", "cache": True, "run": remote},
        "child": {"from": "fetch", "run": "git remote get-url origin"},
        "fails": {"secrets": "TOKEN", "run": 'echo "$TOKEN" >.netrc; false'},
        "binary": {"secrets": "TOKEN", "cache": True, "run": """printf '\\0%s' "$TOKEN" >program"""},
        "stranger": {"run": 'cat "$SCRATCH/netrc"; base64 "$SCRATCH/netrc"; cp "$SCRATCH/netrc" . "$JOB_DIR" || true'},
    }
    rig.suite(jobs)
    (rig.scratch / "netrc").write_text(TOKEN)
    run = rig.run(env={"TOKEN": TOKEN})
    assert run.verdicts == dict.fromkeys(jobs, "passed") | {"fails": "exit", "binary": "kept-secret"}
    assert run.log("child") == "https://u:***@example.invalid/r\n"
    assert run.log("stranger").startswith("******")
    assert not holders(TOKEN, run.folder, rig.cache)


def test_a_secret_of_one_clusters_job_is_masked_on_another_without_going_there(rig):
    rig.clusters(a={"runners": ["a"]}, b={"runners": ["b"]})
    jobs = {"owner": {"runner": "a", "secrets": "TOKEN", "run": "true"}}
    rig.suite(jobs | {"stranger": {"runner": "b", "run": 'cat "$SCRATCH/netrc"; false'}})
    (rig.scratch / "netrc").write_text(TOKEN)
    run = rig.run(env={"TOKEN": TOKEN})
    assert run.log("stranger") == "***"
    assert not holders(TOKEN, run.folder)
