"""The three hardware suites, on the lab, against a stand-in for DIPU."""

import json
from pathlib import Path

import pytest
from lxml import etree

from tests.standins.dipu.upstream import Upstream, call
from tests.support.needs import PROJECT
from tests.support.repos import commit
from tests.support.rig import wait_for

COMMON = {"build", "test", "one-iter-build", "one-iter[traditional]", "one-iter[llm]", "build-latest", "test-latest"}
JOBS = {
    "camb": COMMON | {"build-torch[2.1]", "build-torch[2.1.1]", "test-torch[2.1.1]"},
    "cuda": COMMON | {"tidy", "build-torch[2.1.1]", "build-torch[2.2.2]", "test-torch[2.1.1]", "test-torch[2.2.2]"},
    "ascend": COMMON | {"pytorch", "dicp-build", "dicp-test"},
}


def cases(outcome, job):
    found = (
        case for file in outcome.jobs[job]["junit"] for case in etree.parse(outcome.folder / file).iter("testcase")
    )
    return {case.get("name"): next((result.tag for result in case), "passed") for case in found}


def hits(outcome):
    """By file and line."""
    files = etree.parse(outcome.folder / "coverage/s/coverage.xml").iter("class")
    return {
        (file.get("filename").removeprefix("dipu/torch_dipu/"), int(line.get("number"))): int(line.get("hits"))
        for file in files
        for line in file.iter("line")
    }


def only(*jobs):
    return [word for job in jobs for word in ("--only", job)]


@pytest.mark.parametrize("cluster", JOBS)
def test_the_plan_needs_no_cluster_and_no_network(rig, cluster):
    rig.use_bundled_suites()
    env = {"RIGRUN_CLUSTERS": str(PROJECT / "ci/clusters.yaml")}
    for program in ("ssh", "git"):
        rig.write(f"bin/{program}", "#!/bin/sh\nexit 1\n")
    outcome = rig.run("--cluster", cluster, "--dry-run", "--json", suite=f"dipu-{cluster}", env=env)
    jobs = {job["name"]: job for job in json.loads(outcome.stdout)["jobs"]}
    assert jobs.keys() == JOBS[cluster]
    expected = {"camb": (4, 40), "cuda": (2, 70), "ascend": (4, 60)}[cluster]
    assert (jobs["test"]["devices"], jobs["test"]["timeout_s"] / 60) == expected
    assert {name for name, job in jobs.items() if job["env"].get("USE_COVERAGE") == "ON"} == {"build", "test"}
    assert not any(job["devices"] for name, job in jobs.items() if name.startswith("build"))


def test_camb(lab_rig):
    baselines = lab_rig.write("baselines/resnet/baseline/data", "").parents[2]
    pack = lab_rig.write("pack/SMART/tool", "").parents[1]
    update = lab_rig.write("update.sh", f"touch {pack}/updated")
    upstream = Upstream(lab_rig, "camb", MODEL_BASELINES=baselines, MMLAB_PACK=pack, MMLAB_PACK_UPDATE=update)
    commit(upstream.dipu, {"dipu/version": "proposed"})
    run = upstream.run("--source", "dipu=@main")
    assert run.status == 0, run.output
    assert run.jobs.keys() == JOBS["camb"] | {"coverage"}

    build, tests = call(run, "build", "build"), call(run, "test", "tests")
    assert (build.arguments, build.slurm, tests.slurm) == (["build_dipu"], "camb N/A", "camb mlu:4")
    assert call(run, "test", "env").arguments == ["scripts/ci/camb/ci_camb_env.sh"]
    assert call(run, "test-torch[2.1.1]", "env").arguments[1:] == ["2.1.1"]
    assert cases(run, "test") == {
        "test_add": "passed",
        "test_copy": "passed",
        "test_reduce": "skipped",
        "test 1": "passed",
    }
    for job, diopi in {"build": "pinned", "build-latest": "latest"}.items():
        assert [(run.files(job) / name).read_text() for name in ("dipu", "diopi")] == ["proposed", diopi]
    assert upstream.latest_diopi in json.dumps(run.report)

    mmcv, model = call(run, "one-iter-build", "mmcv"), call(run, "one-iter[llm]", "llama_infer.py")
    assert (mmcv.arguments, mmcv.slurm) == (["build_camb"], "camb mlu:1")
    assert (model.arguments, model.slurm) == (["camb", "one-iter-llm", "mlu:1", "camb", "llm"], "camb mlu:1")
    assert model.env.get("MLU_VISIBLE_DEVICES") != ""
    assert cases(run, "one-iter[traditional]") == {"resnet.py": "passed", "yolo.py": "passed"}
    assert (run.files("one-iter-build") / "model-commits.txt").read_text().startswith("./mmcv ")
    assert "resnet" in (run.files("one-iter[llm]") / "found").read_text()
    assert [folder.name for folder in baselines.iterdir()] == ["resnet"]

    # Each job had a tree and counters of its own, and left the builds as they were.
    assert len({each.env["DIPU_ROOT"] for each in (build, tests, mmcv, model)}) == 4
    counted = hits(run)
    assert (counted["csrc_dipu/ops.cpp", 2], counted["csrc_dipu/ops.cpp", 6], counted["__init__.py", 9]) == (1, 0, 1)
    finished = [Path(each.env["DIPU_ROOT"]).parent for each in (build, mmcv)]
    assert (finished[1] / "mmlab_pack/updated").exists()
    assert not [file for tree in finished for pattern in ("*.gcda", "left-by-tests") for file in tree.rglob(pattern)]

    upstream.spoil("test_copy", "resnet.py")
    red = upstream.run("--source", "dipu=@main", *only("test", "one-iter[traditional]"))
    assert red.status != 0
    assert red.jobs["build"]["cached"]
    assert "left-by-tests" not in (red.files("test") / "found").read_text()
    assert cases(red, "test") == {"test_add": "passed", "test_copy": "failure"}
    assert "any later ones did not run" in red.jobs["test"]["message"]
    assert cases(red, "one-iter[traditional]") == {"resnet.py": "failure"}
    assert "1 never began" in red.jobs["one-iter[traditional]"]["message"]
    assert (red.files("one-iter[traditional]") / "child_0_log.txt").exists()
    assert not list(lab_rig.root("camb").rglob("one_iter_data"))
    assert not lab_rig.lab.squeue()


def test_cuda(lab_rig):
    site_env = lab_rig.write("dipu_env", (PROJECT / "tests/standins/dipu/env.sh").read_text())
    hub = lab_rig.write("hub/tokenizer", "").parent
    upstream = Upstream(lab_rig, "cuda", SITE_ENV=site_env, CLANGD_TIDY="/site/tidy", HUGGINGFACE_DATA=hub)
    run = upstream.run()
    assert run.status == 0, run.output
    assert run.jobs.keys() == JOBS["cuda"] | {"coverage"}
    assert call(run, "test-torch[2.2.2]", "env").arguments == [str(site_env), "2.2.2"]
    assert {call(run, job, "tests").slurm for job in JOBS["cuda"] if job.startswith("test")} == {"cuda gpu:2"}
    assert call(run, "tidy", "tidy").arguments == ["/site/tidy"]
    assert call(run, "one-iter-build", "mmcv").arguments == ["build_cuda"]
    model = call(run, "one-iter[traditional]", "yolo.py")
    assert (model.arguments[0], model.slurm) == ("cuda", "cuda gpu:1")
    assert model.env["MODELS_FOUND"] == f"export_pythonpath_cuda {model.env['PWD']}"
    assert "tokenizer" in (run.files("one-iter[llm]") / "found").read_text()

    upstream.spoil("hang")
    hanging = lab_rig.start("--cluster", "cuda", *only("one-iter[llm]"))
    wait_for(lambda: "one-iter-llm" in lab_rig.lab.squeue("--states=running", fields="%j"))
    hanging.process.terminate()
    assert hanging.wait().verdicts["one-iter[llm]"] == "cancelled"
    wait_for(lambda: not lab_rig.lab.squeue())


def test_ascend(lab_rig):
    installed = lab_rig.write("user/lib/python3/site-packages/dicp.egg", "")
    torch = lab_rig.write("user/lib/python3/site-packages/torch.py", "# DICP's own")
    upstream = Upstream(lab_rig, "ascend", LLAMA_MODELS="/site/llama", DICP_USER_BASE=lab_rig.path / "user")
    run = upstream.run()
    assert run.status == 0, run.output
    assert run.jobs.keys() == JOBS["ascend"] | {"coverage"}
    tests, ops = call(run, "test", "tests"), call(run, "dicp-test", "ops")
    assert (tests.slurm, tests.env["RIGRUN_DEVICES"].count(",")) == ("", 3)
    assert Path(tests.env["ASCEND_TORCH_DIR"], "version").read_text() == "pinned"
    assert call(run, "one-iter-build", "mmcv").arguments == ["build_ascend910b"]
    assert call(run, "one-iter[llm]", "llama_infer.py").arguments == ["ascend", "", "", "", "llm"]
    assert call(run, "dicp-build", "build").arguments == ["build_dipu_without_diopi"]
    assert (ops.arguments, ops.env["LLAMA_MODEL_DIR"]) == (["false"], "/site/llama")
    assert Path(ops.env["PYTHONUSERBASE"]).parent == Path(ops.env["TEST_DIR"]).parents[1]
    assert call(run, "dicp-test", "install").arguments == ["install", "--user"]
    assert installed.exists()
    assert {(run.files(job) / "torch.py").read_text() for job in ("dicp-build", "dicp-test")} == {torch.read_text()}

    commit(upstream.dipu)
    upstream.spoil("test_mul", "nothing-build_dipu")
    red = upstream.run("--source", "dipu=@main")
    assert red.jobs["pytorch"]["cached"]
    assert [red.verdicts[job] for job in ("build", "test", "dicp-test")] == ["exit", "blocked", "tests"]
    assert "did not make torch_dipu/libtorch_dipu.so" in red.log("build")
    assert cases(red, "dicp-test") == {
        "test_compiles_privately": "passed",
        "test_mul": "failure",
        "test_llama": "passed",
    }


def test_builds_that_exit_with_0_must_have_made_the_right_thing(lab_rig):
    upstream = Upstream(lab_rig, "cuda")
    lab_rig.cluster("cuda", slurm=None, host=None, ssh_config=None, devices=8)
    upstream.spoil("no-coverage")
    assert "made no .gcno file" in upstream.run(*only("build")).log("build")

    (lab_rig.scratch / "no-coverage").unlink()
    upstream.spoil("one-torch", "nothing-mmcv", "new-function")
    complaints = {
        "build-torch[2.1.1]": "torch 2.1.1 was asked for, but this is 2.0.0",
        "one-iter-build": "did not make mmcv/mmcv/_ext",
        "tidy": "+diopiNew",
    }
    run = upstream.run(*only(*complaints))
    for job, complaint in complaints.items():
        assert run.verdicts[job] == "exit"
        assert complaint in run.log(job)
