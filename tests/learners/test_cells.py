"""When cells are counted."""

import numpy as np
import pytest

from evenhand.learners.cells import well_filled
from evenhand.table.cases import GROUP, OUTCOME
from tests.support.cases import cases_of

RANDOM = np.random.default_rng(0)
BAND, (GROUPS, LUCK) = RANDOM.integers(0, 100, 40_000), RANDOM.random((2, 40_000))


@pytest.mark.parametrize(("guilty", "counted"), [(0.3, True), (0.005, False), (0.995, False)])
def test_both_outcomes_must_fill_their_cells(guilty, counted):
    cases = cases_of(band=BAND, group=GROUPS < 0.4, outcome=guilty > LUCK)
    assert well_filled(cases, ["band", GROUP, OUTCOME]) == counted
    assert well_filled(cases, ["band", GROUP])


@pytest.mark.parametrize(("share", "counted"), [(0.1, True), (0.01, False), (0.002, True)])
def test_so_must_each_group_unless_it_is_tiny(share, counted):
    assert well_filled(cases_of(band=BAND, group=share > GROUPS), ["band", GROUP]) == counted


def test_a_true_void_is_counted():
    assert well_filled(cases_of(band=BAND, group=(GROUPS < 0.4) & (BAND > 30)), ["band", GROUP])


def test_one_persons_many_rows_do_not_fill_a_cell():
    person = np.arange(400).repeat(100)
    cases = cases_of(cluster=person, band=BAND[person], group=GROUPS[person] < 0.5)
    assert not well_filled(cases, ["band", GROUP])
