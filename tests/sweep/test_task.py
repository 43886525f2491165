import json

import pytest

from tests.standins.inferencex.upstream import CONFIG, SWEEP, Upstream
from tests.support.rig import is_running
from tests.support.wheels import wheel

GENERATOR = "utils/matrix_logic/generate_sweep_configs.py"


@pytest.fixture
def upstream(rig):
    return Upstream(rig, "e2e-sweep")


def rows(rig, *arguments, env=None):
    done = rig.invoke("sweep", *arguments, env=env)
    assert done.status == 0, done.output
    return json.loads(done.stdout)


def test_rows_are_the_generator_s_own_and_go_to_github_in_parts(rig, upstream, tmp_path):
    printed = [{"unheard-of": [at]} for at in range(300)] + [{"prefill": {}}]
    upstream.pin({GENERATOR: f"print({json.dumps(printed)!r})"})
    outputs = tmp_path / "outputs"
    outputs.write_text("earlier=1\n")
    done = rig.invoke("sweep", "--", "any", "--words", env={"GITHUB_OUTPUT": str(outputs)})
    assert (done.status, done.stdout) == (0, json.dumps(printed) + "\n")
    assert "holds only 256 of 300 rows" in done.stderr
    assert {name: json.loads(it) for name, it in (line.split("=") for line in outputs.read_text().splitlines())} == {
        "earlier": 1,
        "single-node-config": printed[:256],
        "single-node-config-2": printed[256:300],
        "single-node-parts": ["single-node-config", "single-node-config-2"],
        "multi-node-config": printed[300:],
        "multi-node-parts": ["multi-node-config"],
    }


def test_the_generator_gets_a_cached_venv_and_no_secret(rig, upstream):
    package = wheel(rig.scratch, "only_there")
    (upstream.suite / "sweep/requirements.txt").write_text(f"{package}\n")
    upstream.pin({GENERATOR: "import json, os, only_there\nprint(json.dumps([dict(os.environ)]))"})
    [seen] = rows(rig, "--", "x", env={"HF_TOKEN": "secret"})
    assert "secret" not in seen.values()
    assert seen["HOME"] != rig.env["HOME"]
    package.write_text("no longer a wheel")
    assert rows(rig, "--", "x")


def test_the_callers_folder_comes_before_the_tree(rig, upstream):
    text = (upstream.folder / CONFIG).read_text()
    (upstream.folder / CONFIG).write_text(text.replace("stand-in/kimi", "uncommitted"))
    assert rows(rig, "--", *SWEEP)[0]["model"] == "stand-in/kimi"
    assert rows(rig, "--source", f"inferencex={upstream.folder}", "--", *SWEEP)[0]["model"] == "uncommitted"
    rig.write(CONFIG, text.replace("stand-in/kimi", "mine"))
    assert rows(rig, "--", "full-sweep", f"--config-files={CONFIG}")[0]["model"] == "mine"


@pytest.mark.usefixtures("upstream")
def test_help_is_the_generator_s_and_an_error_is_one_message(rig):
    done = rig.invoke("sweep", "--", "full-sweep", "--help")
    assert (done.status, "--evals-only" in done.stdout) == (0, True)
    for arguments, status, message in [
        (("--", *SWEEP, "--max", "4"), 2, "generate_sweep_configs.py: error: unrecognized arguments: --max 4"),
        (("--source", "other=.", "--", *SWEEP), 2, "only source is 'inferencex'"),
        (("--source", "inferencex=.", "--", *SWEEP), 1, f"has no {GENERATOR}"),
        (("--", *SWEEP, "--runner-type", "mi30x"), 1, "selects no rows"),
        (("--", *SWEEP, "c.yml"), 1, "configs.py: FileNotFoundError: [Errno 2] No such file or directory: 'c.yml'"),
    ]:
        done = rig.invoke("sweep", *arguments)
        assert (done.status, done.stdout, len(done.stderr.splitlines())) == (status, "", 1)
        assert message in done.stderr


def test_a_generator_that_never_stops_making_rows_is_stopped(rig, upstream):
    upstream.pin({GENERATOR: "rows = []\nwhile True:\n    rows.append(bytes(1 << 28))"})
    done = rig.invoke("sweep", "--", "x")
    assert (done.status, done.stderr) == (1, "rigrun: generate_sweep_configs.py: MemoryError\n")


def test_nothing_that_the_generator_starts_outlives_it(rig, upstream):
    start = "subprocess.Popen(['sleep', '100'], start_new_session=True, stdout=-3, stderr=-3)"
    upstream.pin({GENERATOR: f"import json, subprocess\nprint(json.dumps([{{'pid': {start}.pid}}]))"})
    [row] = rows(rig, "--", "x")
    assert not is_running(row["pid"])
