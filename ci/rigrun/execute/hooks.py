"""Runs a command of a cluster's entry on that cluster. Values reach it only as variables."""

from rigrun.hosts.host import Host
from rigrun.hosts.process import Completed
from rigrun.hosts.shell import compose

_SECONDS = 3600


def call_hook(host: Host, hook: str, values: dict[str, str], xml: str = "") -> Completed:
    """All that it printed is in `output`."""
    if host.cluster.setup:
        hook = compose("execute/site_setup.sh", site_setup=host.cluster.setup) + hook
    assigned = [f"{name}={value}" for name, value in (host.cluster.env | values).items()]
    script = compose("execute/hook.sh", hook=hook, values=assigned, xml=xml, seconds=_SECONDS)
    done = host.run(script, timeout=_SECONDS + 60)
    return done._replace(output=done.output + done.errors)
