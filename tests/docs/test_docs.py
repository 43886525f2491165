"""The manual's examples run, and its links lead somewhere."""

import re
import shutil
import subprocess

import pytest
from rigrun.tasks import namespace

from rigrun.load.cluster import Cluster
from rigrun.load.convert import Where, convert
from rigrun.load.document import Place, read_document
from rigrun.load.suite import SuiteSpec
from tests.support.needs import PROJECT, need_program
from tests.support.repos import IDENTITY
from tests.support.rig import BIN

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_tasks_and_their_options_exist(page):
    for name, rest in re.findall(r"(?:^|`|\$ |\()invoke ([a-z]+)([^`\n)#|]*)", page.read_text(), re.MULTILINE):
        assert name in namespace.tasks
        known = {"help", *(option for argument in namespace[name].get_arguments() for option in argument.names)}
        used = re.findall(r"(?<!\S)--([a-z-]+)", rest.partition(" -- ")[0])
        assert {option.replace("-", "_") for option in used} <= {option.replace("-", "_") for option in known}, rest


@pytest.mark.parametrize(("page", "kind"), [("suites.md", SuiteSpec), ("clusters.md", dict[str, Cluster])])
def test_a_references_first_example_loads(page, kind, tmp_path):
    text = next(text for language, text in blocks(PROJECT / "docs" / page) if language == "yaml")
    file = tmp_path / "example.yaml"
    file.write_text(text)
    assert convert(read_document(file), kind, Where(Place(file, 0)))


@pytest.mark.rehearsal
def test_the_tutorial_from_start_to_end(rig, request):
    for program in ("sbatch", "sshd", "munged", "rsync"):
        need_program(program)
    shutil.rmtree(rig.path / "suites")
    for name in ("noxfile.py", "tasks.py"):
        (rig.path / name).unlink()
    request.addfinalizer(lambda: rig.spawn("rigrun", "lab", "down").wait())  # a shell that is killed runs no trap
    steps = [text for _, text in blocks(PROJECT / "docs/tutorial.md")]
    env = rig.env | IDENTITY | {"PATH": f"{BIN}:{rig.env['PATH']}"}
    done = subprocess.run(
        ["bash", "-ec", "\n".join(steps)], cwd=rig.path, env=env, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "red, as it should be" in done.stdout
    assert "test_frequencies" in done.stdout
