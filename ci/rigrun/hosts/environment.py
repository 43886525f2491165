"""The variables that a job inherits. docs/suites.md lists them."""

from rigrun.node.environment import MODULE_SYSTEM
from rigrun.node.schedulers import SCHEDULERS

SCHEDULER_VARIABLES = tuple(name for scheduler in SCHEDULERS.values() for name in scheduler.VARIABLES)
INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "TMPDIR", "CI", "LANG", "LC_*", "LD_LIBRARY_PATH"),
    *("XDG_*", "SSL_CERT_*", "*_CA_BUNDLE", "HF_HOME", "HF_ENDPOINT", "HF_HUB_*", *SCHEDULER_VARIABLES),
    *("http_proxy", "https_proxy", "all_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *MODULE_SYSTEM,
)
INSTALLER_SETTINGS = ("PIP_*", "UV_*")
ENGINE_SETTINGS = ("DOCKER_*", "CONTAINER_*", "CONTAINERS_*", "ENROOT_*", "APPTAINER_*")
