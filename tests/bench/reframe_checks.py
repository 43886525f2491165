"""1,000 jobs of `true`, as ReFrame spells them."""

import reframe
from reframe.core.builtins import parameter
from reframe.utility import sanity


@reframe.simple_test
class Trivial(reframe.RunOnlyRegressionTest):
    number = parameter(range(1000))
    valid_systems = ["*"]  # noqa: RUF012
    valid_prog_environs = ["*"]  # noqa: RUF012
    sourcesdir = None
    executable = "true"
    sanity_patterns = sanity.assert_true(1)
