"""Coverage: data from many jobs becomes one set of lines of a repository, reports, and a verdict.

`data` reads the files, `repository` says what their paths mean and what changed, `gate` judges, and `outputs` writes.
"""

from pathlib import Path

from rigrun.errors import UserError
from rigrun.load.suite import Coverage
from rigrun.results import Reason

from .data import DataFile, merge
from .gate import Verdict, judge
from .outputs import write_reports
from .repository import Base, Repository


def check(files: list[DataFile], folder: Path, base: Base | None, settings: Coverage, out: Path) -> Verdict:
    """Judges the data about the repository in `folder`, and writes its reports into `out`."""
    try:
        repository = Repository(folder, settings)
        lines = merge(files, repository)
        write_reports(lines, folder, out)
        return judge(lines, repository, repository.changed_lines(base) if base else None, settings)
    except (UserError, OSError) as error:
        return Verdict("failed", Reason.NO_RESULTS, str(error))
