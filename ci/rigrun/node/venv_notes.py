"""Comments in a venv's requirements.txt that tell its builder what such a file has no syntax for."""

from __future__ import annotations

from typing import Iterable

WANTED = "# wanted: "  # what the lock was made from
CONSTRAINT = "# constraint: "
OVERRIDE = "# override: "
EXCLUDED = "# excluded: "
BACKEND = "# backend: "  # what builds the project
UNLOCKED = "# unlocked"  # the other lines are not pins

PROJECT_NAMES = "project.txt"  # in a job's layer: the packages that come from its tree


def noted(note: str, lines: Iterable[str]) -> list[str]:
    return [line[len(note) :] for line in lines if line.startswith(note)]
