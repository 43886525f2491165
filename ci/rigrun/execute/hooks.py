"""Runs a command of a cluster's entry on that cluster."""

from rigrun.hosts.host import Host
from rigrun.node import hooks


def call_hook(host: Host, hook: str, values: dict[str, str], xml: str = "") -> tuple[int, str]:
    """Its exit status, and all that it printed."""
    files = {"COVERAGE_XML": ("coverage.xml", xml)} if xml else {}
    run = host.remote(hooks.run_hook, hooks.HOOK_SECONDS + 60)
    return run(hook, host.cluster.setup or "", host.cluster.env | values, files)
