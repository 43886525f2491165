"""Asks the tree's own generator for the rows that a command line selects."""

import json
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import yaml

from rigrun.errors import UserError

from .readers._rows import Row
from .readers._scripts import run_script

GENERATOR = "utils/matrix_logic/generate_sweep_configs.py"


class HelpWantedError(UserError):
    """Its text is the generator's help."""


def generate(tree: Path, words: Sequence[str]) -> list[Row]:
    """There is at least one row."""
    printed = run_script(tree, GENERATOR, *map(_from_here, words), cwd=tree)
    if printed.startswith("usage:"):
        raise HelpWantedError(printed.rstrip())
    *notices, last = printed.splitlines() or [""]
    sys.stderr.writelines(f"{notice}\n" for notice in notices)
    try:
        rows = msgspec.convert(json.loads(last if last.startswith("[") else printed), list[Row])
    except (ValueError, msgspec.ValidationError) as error:
        raise UserError(f"{GENERATOR} printed no list of rows: {error}.") from None
    if not rows:
        raise UserError(f"the generator selects no rows for: {' '.join(words)}")
    return rows


def configs_folder(tree: Path) -> str:
    return "configs" if (tree / "configs/runners.yaml").exists() else ".github/configs"


def read_entries(tree: Path, words: Sequence[str]) -> dict[str, Any]:
    """Those of the config files that the words name, by key."""
    return {key: entry for file in _files(words)[0] for key, entry in read_yaml(tree / file).items()}


def read_nodes(tree: Path, words: Sequence[str]) -> dict[str, list[str]]:
    """The nodes of each runner type."""
    runners = read_yaml(tree / (_files(words)[1] or f"{configs_folder(tree)}/runners.yaml"))
    return dict(runners.get("labels", runners))


def read_yaml(file: Path) -> dict[Any, Any]:
    try:
        document = yaml.load(file.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (OSError, yaml.YAMLError) as error:
        raise UserError(f"{file} cannot be read: {getattr(error, 'strerror', error)}.") from None
    if not isinstance(document, dict):
        raise UserError(f"{file} must hold a mapping.")
    return document


def _files(words: Sequence[str]) -> tuple[list[str], str | None]:
    parser = ArgumentParser(add_help=False)
    parser.add_argument("--config-files", nargs="*", default=[])
    parser.add_argument("--runner-config")
    options, _ = parser.parse_known_args([_from_here(word) for word in words])
    return options.config_files, options.runner_config


def _from_here(word: str) -> str:
    """The generator runs in the tree, but a file in the current folder comes first."""
    flag, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
    if not value.endswith((".yaml", ".yml", ".json")):
        return word
    path = Path.home() / value[2:] if value.startswith("~/") else Path(value)
    return f"{flag}{equals}{path.absolute()}" if path.is_file() else word
