"""The generator's command line."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from typing import NoReturn

from rigrun.errors import UserError, suggest
from rigrun.sweep.config import LENGTHS

DEFAULT_RUNNERS = ".github/configs/runners.yaml"


class UsageError(UserError):
    """The command line is wrong in itself, whatever the files hold."""


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.prog}: {message}{'' if message.endswith(('.', '?')) else '.'}")


def parse(words: Sequence[str]) -> Namespace:
    parser = _Parser(prog="sweep", description="Print the rows of a serving-benchmark sweep as JSON.")
    choices = parser.add_subparsers(required=True)
    commands = {
        "full-sweep": (_full_sweep, "every row that passes the filters"),
        "runner-model-sweep": (_runner_model_sweep, "one short row for each entry and each node of a runner type"),
        "test-config": (_test_config, "every row of the named entries"),
    }
    for name, (add_flags, purpose) in commands.items():
        command = choices.add_parser(name, help=purpose, description=f"Print {purpose}.")
        command.set_defaults(command=name, parser=command)
        _shared(command)
        add_flags(command)
    if not words or words[0] not in (*commands, "-h", "--help"):
        parser.error(f"begin with a subcommand. {suggest(words[0] if words else '', commands)}")
    options, unknown = parser.parse_known_args(words)
    if unknown:
        flags = [word.rstrip("]") for word in options.parser.format_usage().replace("[", " ").split() if "--" in word]
        options.parser.error(f"unknown argument '{unknown[0]}'. {suggest(unknown[0], flags)}")
    return options


def _at_least(least: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < least:
            raise ArgumentTypeError(f"must be {least} or more, not {text}")
        return int(text)

    return integer


def _shared(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--config-files", nargs="+", required=True, metavar="FILE", help="the configs, merged in this order")
    add("--runner-config", metavar="FILE", help=f"the nodes of each runner type (default: {DEFAULT_RUNNERS})")
    add("--runner-node-filter", metavar="TEXT", help="a row for each node whose name holds this text")
    evals = parser.add_mutually_exclusive_group()
    evals.add_argument("--run-evals", action="store_true", help="mark the rows that also run an eval")
    evals.add_argument("--evals-only", action="store_true", help="mark them, and keep no others")


def _entry_filters(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--model-prefix", nargs="+", metavar="TEXT", help="entries whose key starts with one of these")
    add("--precision", nargs="+", metavar="NAME", help="entries of these precisions")
    add("--framework", nargs="+", metavar="NAME", help="entries of these frameworks")
    add("--single-node", action="store_true", help="single-node entries (default: both kinds)")
    add("--multi-node", action="store_true", help="multi-node entries")


def _full_sweep(parser: ArgumentParser) -> None:
    _entry_filters(parser)
    add = parser.add_argument
    add("--runner-type", nargs="+", metavar="TYPE", help="entries of these runner types")
    add("--seq-lens", nargs="+", choices=list(LENGTHS.values()), help="these input and output lengths")
    add("--step-size", type=_at_least(2), default=2, metavar="N", help="the factor between concurrencies (default: 2)")
    add("--min-conc", type=int, metavar="N", help="start ranges here, and drop lower listed values")
    add("--max-conc", type=int, metavar="N", help="end ranges here, and drop higher listed values")
    add("--max-tp", type=int, metavar="N", help="drop single-node rows with a greater tp")
    add("--max-ep", type=int, metavar="N", help="lower the ep of single-node rows to this")


def _runner_model_sweep(parser: ArgumentParser) -> None:
    _entry_filters(parser)
    parser.add_argument("--runner-type", nargs=1, required=True, metavar="TYPE", help="the type whose nodes to try")
    parser.add_argument("--conc", type=_at_least(0), metavar="N", help="the concurrency (default: the entry's least)")


def _test_config(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--config-keys", nargs="+", required=True, metavar="KEY", help="keys, or patterns with * or ?")
    add("--conc", nargs="+", type=int, metavar="N", help="keep only these concurrencies")
