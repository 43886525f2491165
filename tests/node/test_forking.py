import subprocess
import sys

SLOW = """import __main__, os
if os.getpid() == __main__.parent:
    __main__.began.set()
    __main__.may_end.wait()
VALUE = 7
"""
FORKS = """import os, signal, threading
from rigrun.node.forking import fork
parent, began, may_end = os.getpid(), threading.Event(), threading.Event()
threading.Thread(target=__import__, args=["slow"]).start()
began.wait()
if not fork():
    signal.alarm(20)
    os._exit(__import__("slow").VALUE)
print(os.wait()[1] >> 8)
may_end.set()
"""


def test_a_child_can_import_what_another_thread_was_importing(tmp_path):
    (tmp_path / "slow.py").write_text(SLOW)
    assert subprocess.check_output([sys.executable, "-W", "ignore", "-c", FORKS], cwd=tmp_path) == b"7\n"
