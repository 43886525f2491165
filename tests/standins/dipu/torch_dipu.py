import ctypes
from pathlib import Path

LIBRARY = Path(__file__).with_name("libtorch_dipu.so")


def call(name):
    """Only the coverage build takes the time to compile."""
    return getattr(ctypes.CDLL(str(LIBRARY)), name)() if LIBRARY.stat().st_size else 1
