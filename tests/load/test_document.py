import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from rigrun.errors import UserError
from rigrun.load import document
from rigrun.load.document import read_document
from rigrun.load.loader import load_suite

texts = st.text(max_size=8).filter(lambda text: text != "<<") | st.sampled_from(["3.10", "ON", "010", "null", "1:30"])
trees = st.recursive(
    texts, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3), max_leaves=8
)
PIECES = [*"{}[],:-&*!|>#'\"\n\t ", "\n  ", ": ", "jobs", "run", "a", "<<", "env", "matrix", "extends", "null", "---"]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("document") / "suite.yaml"


@given(trees, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_text_survives_however_the_file_is_saved(file, tree, encoding, newline, braces):
    file.write_text(yaml.dump({"top": tree}, default_flow_style=braces), encoding=encoding, newline=newline)
    assert read_document(file) == {"top": tree}


@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join), st.sampled_from(["", "jobs:\n  a:\n    "]))
def test_any_text_loads_or_gets_a_message_that_names_the_file(file, text, start):
    file.write_text(start + text)
    try:
        outcome = load_suite("s", file).file
    except UserError as error:
        outcome = error
    assert str(outcome).startswith(str(file))


def test_an_alias_bomb_is_refused(file):
    file.write_text("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(20)))
    with pytest.raises(UserError, match="limit of 2,000,000 values"):
        read_document(file)


def test_the_limit_on_values_holds_without_aliases(file, monkeypatch):
    monkeypatch.setattr(document, "MAX_VALUES", 10)
    file.write_text(str(list(range(10))))
    with pytest.raises(UserError, match="limit of 10 values"):
        read_document(file)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"[" * 60 + b"]" * 60, "50 levels"),
        (lambda: b"#" * (17 << 20), "16 MiB"),
        (lambda: b"a: caf\xe9\n", "UTF-8"),
    ],
)
def test_files_that_are_too_much_or_not_text(file, content, message):
    file.write_bytes(content())
    with pytest.raises(UserError, match=message):
        read_document(file)
