"""Any text survives the protocol, a job's script and the shell, and no cut of a stream lets a secret through."""

import itertools
import os
import subprocess

from hypothesis import example, given
from hypothesis import strategies as st

from rigrun.node import job, messages, status
from rigrun.node.events import Ended
from rigrun.node.masking import Masker
from rigrun.node.reasons import Fault, Reason
from rigrun.node.shell import after_setup, bash

ODD = st.sampled_from("'\"\\$`!*?~#;&|()[]{}<>= \t\r\n-a")
texts = st.text(ODD | st.characters(codec="utf-8", min_codepoint=1))
names = st.binary().map(os.fsdecode)


def a_job(text, **more):
    run = job.Run(text, "1", "direct")
    return job.Job(text, "1", run, text, text, text, [text], text, command=text, timeout=1.0, **more)


@given(names, st.sampled_from(Reason))
def test_a_message_arrives_as_it_was_on_one_line(text, reason):
    message = Ended(text, status.Status(note=text), Fault(reason, text))
    line = messages.encode(message)
    assert line.count(b"\n") == 1
    assert messages.decode(line) == message
    assert messages.decode(line).fault.reason is reason


@given(texts)
@example("\n{\n#SBATCH --partition=other\nJOB\n")
def test_a_script_holds_its_job_whole(text):
    sent = a_job(text, env={"A": text}, service=job.Service(text, text, 1))
    assert job.from_script(os.fsencode(job.to_script(sent))) == sent
    assert "\n#SBATCH" not in job.to_script(a_job("plain", cleanup=text))


@given(texts)
@example("$(echo no)")
def test_any_path_of_a_venv_reaches_the_shell_unchanged(text):
    command = after_setup(
        "cd /tmp", 'printf "%s\\0" "$PWD" "$VIRTUAL_ENV"', "/", os.devnull, {"VIRTUAL_ENV": f"/{text}"}
    )
    assert subprocess.run(bash(command), capture_output=True, check=True).stdout.decode() == f"/\0/{text}\0"


@given(names, st.integers(0, 200))
def test_a_status_line_counts_only_once_it_is_whole(note, length):
    first, last = status.format_line("running", None, ["0"], ""), status.format_line(Reason.EXIT, 0, ["0"], note)
    assert status.parse_status(first + last[:length]).is_final == (length >= len(last))


@given(
    st.lists(st.text("ab&", min_size=4, max_size=7), min_size=1, max_size=3),
    st.lists(st.text("ab&mp;", max_size=9), max_size=9),
)
def test_a_stream_is_masked_alike_however_it_is_cut(secrets, pieces):
    pieces = [piece.encode() for pair in zip(pieces, itertools.cycle(secrets)) for piece in (pair[0], *pair[1])]
    masker = Masker(secrets)
    streamed = b"".join(map(masker.feed, pieces)) + masker.finish()
    assert streamed == Masker(secrets).feed(b"".join(pieces), is_last=True)
    assert not any(secret.encode() in streamed for secret in secrets)
