import json
from urllib.parse import quote
from xml.sax.saxutils import quoteattr

import pytest

from rigrun.judge import masking

SECRET = 'pa"ss<é&/word'


@pytest.mark.parametrize("spell", [str, json.dumps, quoteattr, lambda text: quote(text, safe="")])
def test_a_secret_is_masked_however_it_is_escaped(tmp_path, spell):
    (tmp_path / "file").write_text(f"a {spell(SECRET)} b")
    masking.mask_files(tmp_path, [SECRET])
    assert (tmp_path / "file").read_text().replace('"', "").replace("'", "") == "a *** b"


def test_a_secret_is_masked_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(masking, "_BLOCK", 16)
    for offset in range(32):
        (tmp_path / str(offset)).write_text(f"{'x' * offset}{SECRET}y")
    masking.mask_files(tmp_path, [SECRET])
    assert all((tmp_path / str(offset)).read_text() == f"{'x' * offset}***y" for offset in range(32))


def test_what_a_job_only_linked_to_stays_as_it_is(tmp_path):
    original, folder = tmp_path / "credentials", tmp_path / "job"
    original.write_text(SECRET)
    folder.mkdir()
    (folder / "soft").symlink_to(original)
    (folder / "hard").hardlink_to(original)
    masking.mask_files(folder, [SECRET])
    assert (original.read_text(), (folder / "hard").read_text()) == (SECRET, "***")
