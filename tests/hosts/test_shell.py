import os
import subprocess

from hypothesis import example, given
from hypothesis import strategies as st

from rigrun.hosts.shell import assignments

texts = st.text(st.sampled_from("'\"\\$`!*?~#;&|()[]{}<>= \t\r\n-a") | st.characters(codec="utf-8", min_codepoint=1))


@given(texts, st.lists(texts, max_size=5))
@example("~", ["[3]=x", "", "a:~", "\x01\x7f", "$(echo no)"])
def test_any_text_reaches_the_shell_unchanged(text, items):
    script = assignments(text=text, items=items) + 'printf "%s\\0" "$text" "${items[@]}"'
    printed = subprocess.run(["bash", "-s"], input=os.fsencode(script), capture_output=True, check=True).stdout
    assert printed.decode().split("\0")[:-1] == [text, *items]


def test_switches_and_numbers():
    assert assignments(a=None, b=False, c=True, d=0) == "a=\nb=\nc=1\nd=0\n"
