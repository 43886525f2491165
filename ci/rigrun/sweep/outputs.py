"""What one job left: rows.json, which says what to expect of it, a raw result for each point, and eval/."""

import json
from pathlib import Path
from typing import NamedTuple

from rigrun.results import Problem, Reason
from rigrun.sweep.environment import result_name
from rigrun.sweep.evals import Score, read_scores, score_problem
from rigrun.sweep.files import ResultError
from rigrun.sweep.points import Point, read_points
from rigrun.sweep.rows import Row


class Outputs(NamedTuple):
    points: list[tuple[Row, Point]]
    scores: list[Score]
    problems: list[Problem]


def read_outputs(folder: Path) -> Outputs:
    """A row's `runner` is the one in its files' names. If that is a node, `runner-type` is beside it."""
    try:
        rows: list[Row] = json.loads((folder / "rows.json").read_bytes())
    except (OSError, ValueError):
        rows = []
    outputs = Outputs([], [], [] if rows else [Problem(Reason.NO_RESULTS, "the job never said which rows it ran")])
    for row in rows:
        hardware = row.get("runner-type") or row["runner"]
        for point in read_points(row, hardware, folder, result_name(row, row["runner"])):
            outputs.points.append((row, point))
            if problem := point.problem:
                outputs.problems.append(Problem(problem.reason, f"at concurrency {point.conc}, {problem.message}"))
        try:
            outputs.scores.extend(read_scores(row, hardware, folder / "eval") if row["run-eval"] else ())
        except ResultError as error:
            outputs.problems.append(error.problem)
    outputs.problems.extend(filter(None, map(score_problem, outputs.scores)))
    return outputs
