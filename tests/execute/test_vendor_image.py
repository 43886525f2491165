"""A venv that sits on a vendor's image keeps its versions, does not break it, and is not shadowed by it."""

import subprocess
import sys

import pytest

from tests.support.rig import BIN
from tests.support.wheels import wheel

# As setuptools' editable installs do, it adds a finder that is asked after sys.path.
FINDER = """
import sys
from importlib.util import spec_from_file_location
MAPPING = {mapping!r}
class Finder:
    def find_spec(name, path, target=None):
        return spec_from_file_location(name, MAPPING[name]) if name in MAPPING else None
sys.meta_path.append(Finder)
"""


@pytest.fixture
def image(rig):
    """Its `models` needs `hub` below 1, as AMD's transformers does. The index has newer releases."""
    rig.env = {name: value for name, value in rig.env.items() if not name.startswith(("PIP_", "UV_"))}
    rig.env |= {"UV_CACHE_DIR": str(rig.path / "uv"), "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(rig.path / "index")}
    own = [
        wheel(rig.path / "own", "fire", "2.0+rocm"),
        wheel(rig.path / "own", "kernels", "1.0+rocm"),
        wheel(rig.path / "own", "hub", "0.36"),
        wheel(rig.path / "own", "models", "4.55", requires=["hub<1"]),
        wheel(rig.path / "own", "data", "3.6", requires=["hub>=0.24"]),
        wheel(rig.path / "own", "tracker", "3.11"),
        wheel(rig.path / "own", "legacy", requires=["tracker<2"]),  # broken already
    ]
    wheel(rig.path / "index", "hub", "1.4", requires=["client"])
    wheel(rig.path / "index", "client")
    wheel(rig.path / "index", "data", "4.5", requires=["hub>=0.25"])
    wheel(rig.path / "index", "data", "5.0", requires=["hub>=1"])
    wheel(rig.path / "index", "tracker", "3.4")
    wheel(rig.path / "index", "plots", requires=["data"])
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", rig.path / "image"], check=True)
    python = rig.path / "image/bin/python"
    subprocess.run([BIN / "uv", "pip", "install", "-q", "--no-deps", "--python", python, *own], check=True, env=rig.env)
    rig.clusters(local={"python": str(python)})
    return next(rig.path.glob("image/lib/*/site-packages"))


def run(rig, lock="", wanted=None, setup="true"):
    rig.write("suites/s/requirements.txt", lock.replace(" ", "\n"))
    if wanted:
        rig.write("suites/s/requirements.in", wanted.replace(" ", "\n"))
    show = 'for name in hub data tracker kernels; do python -c "import $name; print($name.VERSION)"; done'
    rig.suite({"show": {"run": show}}, python={"requirements": "requirements.txt", "vendor": ["fire"], "setup": setup})
    return rig.run()


def packages(outcome):
    """What the report records, which must be what the job imported."""
    assert outcome.status == 0, outcome.output
    recorded = outcome.report["provenance"]["packages"]["s/venv"]
    assert outcome.log("show").split() == [recorded[name] for name in ("hub", "data", "tracker", "kernels")]
    return recorded


def install(rig, name, files, top_level):
    """A set-up command that puts a package with these files into the venv."""
    about = {"METADATA": f"Name: {name}\nVersion: 9.0\n", "top_level.txt": top_level}
    for path, text in (files | {f"{name}-9.0.dist-info/{path}": text for path, text in about.items()}).items():
        rig.write(f"{name}/{path}", text)
    return f"cp -r '{rig.path}/{name}'/* \"$VIRTUAL_ENV\"/lib/*/site-packages"


def test_a_package_that_needs_a_later_vendor_package_is_refused(rig, image):
    wheel(rig.path / "index", "app", requires=["fire>=3"])
    assert "needs fire>=3, but the image has 2.0+rocm" in run(rig, "app==1.0 fire==3.0", "app").log("venv")


def test_a_job_cannot_bring_a_vendors_module_under_another_name(rig, image):
    job = {"run": install(rig, "fire_cpu", {"fire/__init__.py": ""}, "fire")}
    rig.suite({"j": job}, python={"vendor": ["fire"]})
    assert "it replaced the cluster's own fire" in rig.run().jobs["j"]["message"]


def test_the_image_s_versions_stay_where_they_satisfy_what_the_lock_was_made_from(rig, image):
    lock = "client==1.0 data==4.5 hub==1.4 plots==1.0 tracker==3.4"
    found = packages(run(rig, lock, wanted="data>=3.6 plots tracker==3.4"))
    assert [found.get(name) for name in ("data", "hub", "client", "plots", "tracker")] == [
        *("3.6", "0.36", None),
        *("1.0", "3.4"),
    ]
    outcome = run(rig, f"{lock} fire==3.0", wanted="data>=4 fire plots tracker==3.4")
    assert "the image's fire 2.0+rocm stays, in place of the lock's fire==3.0" in outcome.log("venv")
    found = packages(outcome)
    assert (found["data"], found["hub"]) == ("4.5", "0.36")


def test_a_pin_binds_if_nothing_looser_is_stated(rig, image):
    found = packages(run(rig, "data==4.5 fire==2.0 kernels==1.0"))  # no index has the image's build of kernels
    assert (found["data"], found["hub"], found["kernels"]) == ("4.5", "0.36", "1.0+rocm")


@pytest.mark.parametrize(
    "how",
    [
        {"lock": "hub==1.4"},
        {"lock": "client==1.0 data==5.0 hub==1.4", "wanted": "data>=5"},
        {"setup": "pip install -U hub"},
    ],
)
def test_breaking_a_package_of_the_image_fails(rig, image, how):
    outcome = run(rig, **how)
    assert outcome.verdicts == {"venv": "exit", "show": "blocked"}
    assert "the venv's hub 1.4 breaks the image's models 4.55, which needs hub<1" in outcome.log("venv")


@pytest.mark.parametrize("module", ["kernels", "vendor.kernels"])
def test_an_editable_install_that_the_image_shadows_fails(rig, image, module):
    theirs = rig.write(image / f"{module.replace('.', '/')}.py", "")
    finder = FINDER.format(mapping={module: str(rig.write("checkout/kernels.py", ""))})
    files = {"__editable___finder.py": finder, "__editable__.pth": "import __editable___finder\n", "vendor/README": ""}
    outcome = run(rig, setup=install(rig, "fast_kernels", files, module.partition(".")[0]))
    assert outcome.verdicts == {"venv": "exit", "show": "blocked"}
    assert f"the venv's fast-kernels is shadowed: `import {module}` finds {theirs}" in outcome.log("venv")


def test_a_package_that_another_hides_is_not_recorded(rig, image):
    found = packages(run(rig, setup=install(rig, "other", {"legacy.py": ""}, "legacy")))
    assert (found["other"], "legacy" in found) == ("9.0", False)
    outcome = run(rig, setup=install(rig, "cpu_fire", {"fire.py": ""}, "fire"))
    assert "replaced the cluster's own fire" in outcome.log("venv")


def test_what_the_image_installed_from_a_checkout_is_recorded(rig, image):
    rig.write("workspace/attention.egg-info/PKG-INFO", "Name: attention\nVersion: 2.8\n")
    rig.write(image / "easy-install.pth", f"{rig.path / 'workspace'}\n")
    assert packages(run(rig))["attention"] == "2.8"


def test_a_job_that_replaces_a_vendor_s_package_fails(rig, image):
    wheel(rig.path / "index", "fire", "3.0")
    with_uv = f"{BIN / 'uv'} pip install --no-index --find-links '{rig.path}/index'"
    rig.suite({name: {"run": f"{with_uv} {name}"} for name in ("fire", "client")}, python={"vendor": ["fire"]})
    outcome = rig.run()
    assert outcome.verdicts == {"venv": "passed", "fire": "setup", "client": "passed"}
    assert "replaced the cluster's own fire" in outcome.jobs["fire"]["message"]


@pytest.mark.parametrize(
    ("lock", "wanted", "need"), [("hub==1.4", "hub fire>=3", "fire>=3"), ("fire==3", None, "fire==3")]
)
def test_an_image_that_is_not_what_the_requirements_ask_is_refused(rig, image, lock, wanted, need):
    outcome = run(rig, lock, wanted)
    assert outcome.verdicts["venv"] == "exit"
    assert f"ask for {need}, but the image has 2.0+rocm" in outcome.log("venv")
