"""The commands of `invoke` and `rigrun`. Each parses, calls the engine and prints."""

from invoke.collection import Collection
from invoke.program import Program

from rigrun import __version__

from .accept import accept
from .bisection import bisect
from .clean import clean
from .deploy import deploy
from .doctor import doctor
from .history import history
from .init import init
from .lab import lab
from .measure import coverage
from .pin import pin
from .publish import publish
from .report import report
from .run import run
from .shell import shell
from .sweep import sweep
from .sync import sync
from .watch import attach, cancel, logs, status
from .workflows import workflows

namespace = Collection(
    init,
    run,
    attach,
    status,
    logs,
    shell,
    cancel,
    doctor,
    sync,
    clean,
    lab,
    report,
    coverage,
    sweep,
    deploy,
    publish,
    pin,
    history,
    accept,
    bisect,
    workflows,
)
program = Program(name="rigrun", version=__version__, namespace=namespace)

# For `from rigrun.tasks import *`. Without `namespace`, which would hide the importer's own tasks from Invoke.
__all__ = list(namespace.tasks)
