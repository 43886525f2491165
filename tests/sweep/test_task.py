import json

import pytest

from tests.support.repos import commit

WORDS = ("--", "full-sweep", "--config-files", "c.yaml", "--runner-type", "box", "rack")


@pytest.fixture
def pinned(rig, configs):
    """Makes the configs the sweep's pinned source."""
    source = {"url": str(configs.folder), "commit": commit(configs.folder, {"README": ""})}
    rig.suite({"j": {"run": "true"}}, name="e2e-sweep", sources={"inferencex": source})


def test_rows_go_to_standard_output_and_to_github(rig, configs, tmp_path):
    rig.write("c.yaml", configs.text)
    outputs = tmp_path / "outputs"
    outputs.write_text("earlier=1\n")
    done = rig.invoke("sweep", *WORDS[:4], "--min-conc", "5", env={"GITHUB_OUTPUT": str(outputs)})
    rows = configs.rows("full-sweep --min-conc 5")
    assert (done.status, done.stdout) == (0, json.dumps(rows) + "\n")
    assert "invents" in done.stderr
    written = dict(line.split("=", 1) for line in outputs.read_text().splitlines())
    assert written["earlier"] == "1"
    assert [json.loads(written[f"{kind}-node-config"]) for kind in ("single", "multi")] == [rows[:-1], rows[-1:]]


@pytest.mark.usefixtures("pinned")
def test_the_callers_folder_comes_before_the_pinned_source(rig, configs):
    configs.edit("org/tiny", "org/uncommitted")
    assert json.loads(rig.invoke("sweep", *WORDS).stdout)[0]["model"] == "org/tiny"
    overridden = rig.invoke("sweep", "--source", f"inferencex={configs.folder}", *WORDS)
    assert json.loads(overridden.stdout)[0]["model"] == "org/uncommitted"
    rig.write("c.yaml", configs.text.replace("org/tiny", "org/mine"))
    assert json.loads(rig.invoke("sweep", *WORDS).stdout)[0]["model"] == "org/mine"


@pytest.mark.usefixtures("pinned")
@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ((), 2, "begin with a subcommand"),
        ((*WORDS, "--max", "4"), 2, "ambiguous"),
        (("--source", "other=.", *WORDS), 2, "only source is 'inferencex'"),
        ((*WORDS, "--precision", "fp9"), 1, "leaves no rows"),
        ((*WORDS, "--config-files", "c.yml"), 1, "nor in the pinned source. Did you mean 'c.yaml'?"),
    ],
)
def test_an_error_is_one_message(rig, arguments, status, message):
    done = rig.invoke("sweep", *arguments)
    assert (done.status, done.stdout, len(done.stderr.splitlines())) == (status, "", 1)
    assert message in done.stderr
