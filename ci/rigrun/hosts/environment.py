"""The variables that a job inherits. docs/suites.md lists them."""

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


def as_glob(patterns: tuple[str, ...]) -> str:
    """One pattern for bash's `[[ == ]]`."""
    return f"@({'|'.join(patterns)})"


def inherit(patterns: tuple[str, ...]) -> dict[str, str]:
    fits = re.compile("|".join(patterns).replace("*", ".*")).fullmatch
    return {name: value for name, value in os.environ.items() if fits(name)}
