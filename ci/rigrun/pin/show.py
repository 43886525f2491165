"""A suite's pins, as lines of text."""

import re
from collections.abc import Iterator

from rigrun.command_log import without_credentials
from rigrun.console.text import short
from rigrun.load.requirements import read_requirements
from rigrun.node.wording import plural
from rigrun.pin.project import lock_of
from rigrun.pin.stated import Stated, following


def pins_of(suite: Stated) -> Iterator[str]:
    for name, source in suite.spec.sources.items():
        if source.working_tree:
            yield f"{name}: {following(source)}  {source.url}"
        elif source.url:
            place = suite.place_of(name, "commit" if source.commit else "branch" if source.branch else "pinned_by")
            pin = source.commit or following(source)
            yield f"{name}: {pin}  {without_credentials(source.url)}  ({short(place.file)}:{place.line})"
    for lock, venv in suite.locks:
        packages = len(re.findall(r"(?m)^[^-#\n]", read_requirements(lock)))
        python = f", Python {venv.version}" * bool(venv.version)
        vendor = f", over the cluster's {', '.join(venv.vendor)}" * bool(venv.vendor)
        yield f"venv: {plural(packages, 'package')}{python}{vendor}  ({short(lock)})"
    for label, venv in suite.projects.items():
        yield f"venv: the project's dependencies, {lock_of(suite, label, venv) or 'not locked: `invoke pin --relock`'}"
    yield from sorted({f"image: {job.image}" for job in suite.spec.jobs.values() if job.image})
