import os
import shutil
import subprocess
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigrun.node import files, pieces, places, seals
from rigrun.node import given as outside
from rigrun.node.job import Given
from rigrun.node.relocation import relocate, relocate_pieces

OLD, NEW = "o" * places.LENGTH, "n" * places.LENGTH
PLACES = [
    "builds/5f0c1d2e3a4b69788796/c41b07e92d5fa3806b1e",
    "runs/20270105-090227-a1b2c3/work/0d9e8f7a6b5c4d3",
    "runs/20270105-090227-a1b2c3/work/7e1f3a5c9b2d4e6",
]


@pytest.mark.parametrize(
    ("command", "changed"),
    [
        ("cat d/f; ln d/f ../link; mkdir __pycache__; touch __pycache__/a.pyc; touch d/new; rm d/new", None),
        ("echo more >>d/f", "d/f"),
        ("cp -p d/f ../was; echo evil >d/f; touch -r ../was d/f", "d/f"),
        ("chmod +x d/f", "d/f"),
        ("rm d/f", "d/f"),
        ("mkdir d/new", "d/new"),
        ("ln -sf d/g link", "link"),
    ],
)
def test_a_seal_breaks_for_good_when_the_content_changes(tmp_path, command, changed):
    work = tmp_path / "work"
    subprocess.run("mkdir -p work/d; echo same >work/d/f; ln -s d/f work/link", shell=True, cwd=tmp_path, check=True)
    seals.make(str(work))
    subprocess.run(f"sleep 0.02; {command}", shell=True, cwd=work, check=True)
    for _ in range(2):
        assert getattr(seals.check(str(work)), "path", None) == changed


@pytest.mark.parametrize("command", ["echo bad >f", "echo evil >f; touch -r ../was f", "rm f", "touch new"])
@pytest.mark.parametrize("step", ["_glance", "_listing", "_differs", "_write"])
@pytest.mark.parametrize("written_first", [True, False])
def test_checks_that_overlap_never_mend_a_seal(tmp_path, monkeypatch, command, step, written_first):
    """Another job's whole check falls just before one step of this one."""
    work, real, seen = tmp_path / "work", getattr(seals, step), []

    def shell(script):
        subprocess.run(f"sleep 0.02; {script}", shell=True, cwd=work, check=True)

    def overtaken(*arguments):
        monkeypatch.setattr(seals, step, real)
        if not written_first:
            shell(command)
        seen.append(seals.check(str(work)))
        return real(*arguments)

    work.mkdir()
    shell("echo good >f; cp -p f ../was")
    seals.make(str(work))
    shell(command if written_first else "ln f ../link")
    monkeypatch.setattr(seals, step, overtaken)
    change = seals.check(str(work))
    assert change or not written_first
    assert seen[0].path == seals.check(str(work)).path == ("new" if "new" in command else "f")


@given(st.lists(st.binary(max_size=70) | st.just(OLD.encode()), max_size=8))
def test_a_copy_is_relocated_wherever_a_block_ends(tmp_path_factory, parts):
    old = tmp_path_factory.mktemp("relocation") / OLD
    new, content = old.with_name(NEW), b"\x7fELF" + b"".join(parts)
    old.mkdir()
    (old / "file").write_bytes(content)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "_BLOCK", 64)
        seal = seals.make(str(old), [OLD])
    shutil.copytree(old, new)
    relocate(str(new), seal.mentions.get(OLD, []), OLD, NEW)
    assert (new / "file").read_bytes() == content.replace(OLD.encode(), NEW.encode())
    assert (new / "file").stat().st_mtime_ns == (old / "file").stat().st_mtime_ns


@given(st.sampled_from([8, 16, 32, 200]), st.integers(1, 40), st.integers(0, 700), st.permutations(PLACES))
def test_a_cut_path_is_mended_wherever_the_cuts_and_blocks_fall(tmp_path_factory, size, root, padding, order):
    old, new, other = (f"/{'r' * root}/{place}{places.ENDING}" for place in order)

    def content(work):
        path = f"{work}/tree".encode()
        cut = b"\x48\xb8".join(path[at : at + size] for at in range(0, len(path), size))
        return b"\x90" * padding + cut + other.encode() + bytes(300) + b"20270105 /builds/" + work.encode("utf-32-le")

    file = tmp_path_factory.mktemp("cut") / "object"
    file.write_bytes(content(old))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pieces, "_BLOCK", 600)
        found = pieces.find(str(file), old)
    relocate(str(file.parent), ["object"], *order[:2])
    relocate_pieces(str(file.parent), {"object": found}, order[1])
    assert file.read_bytes() == content(new)


def test_an_archive_keeps_its_checksums(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.whl", "w") as archive:
        archive.writestr("where", OLD)
    relocate(str(tmp_path), ["a.whl"], OLD, NEW)
    assert zipfile.ZipFile(tmp_path / "a.whl").testzip() is None


def test_a_path_is_described_through_its_links_and_their_loops(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "blob").write_text("1")
    (tmp_path / "model/weights").symlink_to("../blob")
    (tmp_path / "model/loop").symlink_to(".")
    model = Given([f"{tmp_path}/model"])
    before = outside.fingerprint(model, "")
    assert outside.fingerprint(model, "") == before
    os.utime(tmp_path / "blob", (1, 1))
    assert outside.fingerprint(model, "") != before
