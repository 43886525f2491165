"""A few of the random graphs that `nox -s bench -- stress` runs by the hundred."""

import pytest

from tests.support.chaos import survive, survive_on_the_lab


@pytest.mark.parametrize("seed", range(6))
def test_a_killed_run_resumes_to_the_right_verdicts(rig, seed):
    survive(rig, seed)


@pytest.mark.parametrize("seed", range(3))
def test_so_does_one_whose_connection_drops(lab_rig, seed):
    survive_on_the_lab(lab_rig, seed)
