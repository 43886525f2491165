import base64
import json
import re
import shutil
import string
import subprocess
import textwrap
from urllib.parse import quote, quote_plus
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigrun.node import files
from rigrun.node.masking import Masker, mask_text
from rigrun.node.scrubbing import scrub
from tests.support.needs import need_program

SECRET = 'pa"ss<é&/word'


@pytest.mark.parametrize("spell", [str, json.dumps, quoteattr, repr, quote, quote_plus, lambda it: quote(it, "")])
def test_a_secret_is_masked_however_it_is_escaped(tmp_path, spell):
    (tmp_path / "file").write_text(f"a {spell(SECRET)} b")
    scrub(str(tmp_path), Masker([SECRET]))
    assert (tmp_path / "file").read_text().replace('"', "").replace("'", "") == "a *** b"


def test_a_secret_is_masked_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", 16)
    for offset in range(32):
        (tmp_path / str(offset)).write_text(f"{'x' * offset}{SECRET}y")
    scrub(str(tmp_path), Masker([SECRET]))
    assert all((tmp_path / str(offset)).read_text() == f"{'x' * offset}***y" for offset in range(32))


def test_what_a_job_only_linked_to_stays_as_it_is(tmp_path):
    original, folder = tmp_path / "credentials", tmp_path / "job"
    original.write_text(SECRET)
    folder.mkdir()
    (folder / "soft").symlink_to(original)
    (folder / "hard").hardlink_to(original)
    scrub(str(folder), Masker([SECRET]))
    assert (original.read_text(), (folder / "hard").read_text()) == (SECRET, "***")


def test_a_secret_is_masked_in_names_and_no_file_is_lost(tmp_path):
    (tmp_path / "files/hunter2").mkdir(parents=True)
    for content, name in enumerate(("hunter2.xml", "swordfish.xml", "xxx.xml")):
        (tmp_path / "files/hunter2" / name).write_text(str(content))
    scrub(str(tmp_path), Masker(["hunter2", "swordfish"]))
    found = {str(file.relative_to(tmp_path)): file.read_text() for file in tmp_path.rglob("*.xml")}
    assert sorted(found) == ["files/xxx/xxx.xml", "files/xxx/xxxx.xml", "files/xxx/xxxxx.xml"]
    assert sorted(found.values()) == ["0", "1", "2"]


@given(st.text(string.printable[:94], min_size=8, max_size=90), st.binary(max_size=70), st.binary(max_size=9))
def test_base64_never_decodes_to_a_secret_after_masking(secret, before, after):
    for encode in (base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes):
        text = encode(before + secret.encode() + after)
        masked = Masker([secret]).feed(text, is_last=True)
        assert len(b"".join(masked.replace(b"*", b"").split())) <= len(b"".join(text.split())) - len(secret)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_binary_file_is_removed_not_corrupted(tmp_path, encoding):
    (tmp_path / "holds").write_bytes(b"\0" + SECRET.encode(encoding))
    (tmp_path / "other").write_bytes(b"\0" + SECRET[1:].encode(encoding))
    assert scrub(str(tmp_path), Masker([SECRET])) == ([], ["holds"])
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"\0" + SECRET[1:].encode(encoding)]


@pytest.mark.parametrize("spelling", [r"Xy7\&kq/Lm29\!pp", r"Xy7\u0026kq/Lm29!pp", "Xy7&kq%2fLm29!pp"])
def test_so_is_one_as_printf_go_and_a_path_escape_it(spelling):
    assert mask_text(spelling, ["Xy7&kq/Lm29!pp"]) == "***"


def test_a_token_that_is_wrapped_or_shortened_is_not_left_whole():
    token = "hf_q8ZrT1vKx0LmN4pWc7YbD2sGh5JuE9aRtQo"
    for text in (f"{token[:12]}...{token[-13:]}", *(f"{token[:at]}\n    {token[at:]}" for at in range(len(token)))):
        assert len(re.sub(r"[\s*.]", "", mask_text(text, [token]))) <= len(token) - 12
    for width in range(8, 30):
        assert mask_text("\n".join(textwrap.wrap(f"key={token}", width)), [token]) == "key=***"
    assert mask_text("'Zq8xWvT3mNb7...5432' == 'Auth...LkJ2'", ["Zq8xWvT3mNb7LkJ2"]) == "'***5432' == 'Auth***'"
    assert mask_text("hf_q8 and the-production-cluster", [token, "password-of-the-production-cluster"]).count("*") == 0


@pytest.mark.parametrize("form", ["tar", "gztar", "zip"])
@pytest.mark.parametrize("inner", ["gztar", "zip"])
def test_a_secret_is_found_in_an_archive_inside_another(tmp_path, form, inner):
    (tmp_path / "log").write_text(f"{SECRET} {'x' * 999}")
    shutil.make_archive(tmp_path / "in/logs", inner, tmp_path, "log")
    shutil.make_archive(tmp_path / "files/all", form, tmp_path, "in")
    assert len(scrub(str(tmp_path / "files"), Masker([SECRET])).removed) == 1


def test_only_the_telling_lines_of_a_longer_secret_count_by_themselves():
    frame = ["-----BEGIN OPENSSH PRIVATE KEY-----", '"type": "service_account",', '"token_uri": "https://a.invalid/t",']
    telling = ["QyNTUxOQAAACBdm3", '"private_key_id": "abcdefabcdef",', "password: lowercase"]
    secret = "\n".join([*frame, *telling])
    assert [mask_text(line, [secret]) for line in (*frame, *telling, secret)] == [*frame, *["***"] * 4]


@pytest.mark.parametrize("form", ["gztar", "bztar", "xztar", "zip"])
def test_an_archive_that_holds_a_secret_is_removed(tmp_path, form):
    for name, text in (("holds", SECRET), ("other", SECRET[1:])):
        (tmp_path / "log").write_text(f"{text} {'x' * 999}")
        shutil.make_archive(tmp_path / "files" / name, form, tmp_path, "log")
    scrub(str(tmp_path / "files"), Masker([SECRET]))
    assert [file.name.partition(".")[0] for file in (tmp_path / "files").iterdir()] == ["other"]


@pytest.mark.parametrize(
    ("program", "command"),
    [
        ("zstd", "tar --zstd -cf $TO log"),
        ("pzstd", "pzstd log -o $TO"),
        ("dpkg-deb", "dpkg-deb -Zxz --build . $TO"),
        ("git", "git init; mv .git/objects/$(git hash-object -w log | sed 's|..|&/|') $TO"),
        ("gcc", """echo "int main() { char b[99] = \\"Bearer $(head -1 log)\\"; }" | gcc -O0 -x c - -o $TO"""),
    ],
)
def test_a_secret_is_found_in_what_these_programs_make_of_it(tmp_path, program, command):
    need_program(program)
    token = "hf_Zq8xT3mKp9LwR2vNc7YbD4sGh6JfA1eU"
    (tmp_path / "files").mkdir()
    (package := tmp_path / "package/DEBIAN").mkdir(0o755, parents=True)
    (package / "control").write_text("Package: p\nVersion: 1\nArchitecture: all\n")
    for name, text in (("other", token.swapcase()), ("holds", token)):
        (package.parent / "log").write_text(f"{text}\n{'x' * 3_000_000}")
        subprocess.run(f"TO=../files/{name}; {command}", shell=True, cwd=package.parent, check=True)
    scrub(str(tmp_path / "files"), Masker([token]))
    assert [file.name for file in (tmp_path / "files").iterdir()] == ["other"]
