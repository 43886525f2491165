"""The jobs of pack.py, as ReFrame spells them."""

import os

import reframe
from reframe.core.builtins import parameter, run_after
from reframe.utility import sanity


class Trivial(reframe.RunOnlyRegressionTest):
    valid_systems = ["*"]  # noqa: RUF012
    valid_prog_environs = ["*"]  # noqa: RUF012
    sourcesdir = None
    executable = "true"
    sanity_patterns = sanity.assert_true(1)


@reframe.simple_test
class Wide(Trivial):
    number = parameter(range(int(os.environ["BENCH_JOBS"])))


@reframe.simple_test
class Chain(Trivial):
    number = parameter(range(int(os.environ["BENCH_CHAIN"])))

    @run_after("init")
    def follow(self):
        if self.number:
            self.depends_on(Chain.variant_name(self.number - 1))
