"""The variables that a job inherits. docs/suites.md lists them."""

import functools
import os
import re

INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "TMPDIR", "CI", "LANG", "LC_*", "LD_LIBRARY_PATH"),
    *("XDG_*", "SSL_CERT_*", "*_CA_BUNDLE", "HF_HOME", "HF_ENDPOINT", "HF_HUB_*", "SLURM_*"),
    *("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"),
)
INSTALLER_SETTINGS = ("PIP_*", "UV_*")
VISIBLE_DEVICES = {
    "cuda": "CUDA_VISIBLE_DEVICES",
    "rocm": "ROCR_VISIBLE_DEVICES",
    "mlu": "MLU_VISIBLE_DEVICES",
    "npu": "ASCEND_RT_VISIBLE_DEVICES",
}


@functools.cache
def as_expression(patterns: tuple[str, ...]) -> str:
    """A regular expression that Python and bash read alike."""
    return f"^({'|'.join(patterns).replace('*', '.*')})$"


def inherit(patterns: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if re.match(as_expression(patterns), name)}
