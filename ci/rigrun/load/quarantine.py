"""`ci/quarantine.yaml`: the tests and jobs that are known to be bad. docs/report.md describes it."""

from typing import Any

from rigrun.load.convert import Where, convert
from rigrun.load.document import Mapping, Null, Place, read_document
from rigrun.load.project import project_folder
from rigrun.results import KnownBad

MAX_ENTRIES = 1000


def read_quarantine() -> tuple[KnownBad, ...]:
    file = project_folder() / "ci/quarantine.yaml"
    document = read_document(file) if file.exists() else []
    if not document or isinstance(document, Null):
        return ()
    if not isinstance(document, list) or len(document) > MAX_ENTRIES:
        example = "- {test: test_flash, reason: Fails on driver 580, until: 2027-03-01}"
        raise Where(Place(file, 0)).refuse(f"expected a list of at most {MAX_ENTRIES:,} entries such as: {example}")

    def read(entry: Any) -> KnownBad:
        keys = entry if isinstance(entry, Mapping) else Mapping()
        where = Where(next(iter(keys.places.values()), Place(file, 0)))
        if any(key.lower() in ("test", "job") and value == "" for key, value in keys.items()):
            raise where.refuse("an empty 'test' or 'job' would make the entry cover more than it says.")
        return convert(entry, KnownBad, where)

    return tuple(dict.fromkeys(map(read, document)))
