import re

import pytest

from rigrun.errors import UserError


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("dp-attn: true", "dp_attn: true", "c.yaml:14: tiny-fp8-box-vllm.seq-len-configs.search-space: unknown key"),
        ("multinode: false", "multi-node: false", "Did you mean 'multinode'?"),
        ("  multinode: false\n", "", "'multinode' is missing"),
        ("multinode: true", "multinode: false", "unknown key 'prefill'"),
        ("conc-start: 4", "conc-start: 0", "must be 1 or more"),
        ("conc-start: 4", "conc-start: 32", "above conc-end"),
        ("conc-start: 4, ", "", "give either"),
        ("conc-start: 4", "conc-list: [2], conc-start: 4", "give either"),
        ("[24, 3]", "[]", "give either"),
        ("conc-end: 16", "conc-end: 1" + "0" * 5000, "expected a whole number"),
        ("tp: 2", "tp: 2, spec-decoding: mpt", "Did you mean 'mtp'?"),
        ("tp: 2", "tp: 2, tp: 4", "repeated"),
        ("tiny-fp8-box-vllm", "tiny*", "cannot hold '*'"),
        ("model-prefix: tiny", "model-prefix: ../tiny", "cannot be a name"),
        ("seq-len-configs", "scenarios", "newer 'scenarios' schema"),
    ],
)
def test_a_mistake_is_named_even_in_an_entry_that_is_not_selected(configs, old, new, message):
    configs.edit(old, new)
    with pytest.raises(UserError, match=re.escape(message)):
        configs.rows("test-config --config-keys large*")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("tp: 2", 'tp: "2"'),
        ("tp: 2", "TP: 2, ep: null, dp-attn: ~"),
        ("multinode: false", "Multinode: False"),
        ("conc-list: [24, 3]", "conc-list: [24, 3], conc-end: 99"),
        ("  image: example/server:1", "  <<: {image: example/server:1}"),
    ],
)
def test_other_spellings_give_the_same_rows(configs, old, new):
    clean = configs.rows()
    configs.edit(old, new)
    assert configs.rows() == clean


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same_rows(configs, encoding):
    clean = configs.rows()
    configs.file.write_text(configs.text, encoding=encoding, newline="\r\n")
    assert configs.rows() == clean


@pytest.mark.parametrize(("text", "message"), [("", "nothing to run"), ("- a", "top level"), ("a: [b]", "an entry")])
def test_a_file_that_is_no_config_is_refused(configs, text, message):
    configs.file.write_text(text)
    with pytest.raises(UserError, match=message):
        configs.rows()


@pytest.mark.parametrize(
    ("text", "message"), [("box: []", "nodes"), ("box:", "nodes"), ("labels: {box: [a]}", "newer")]
)
def test_a_bad_runner_file_is_refused(configs, text, message):
    (configs.folder / "r.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        configs.rows("full-sweep --runner-config r.yaml")
