"""The one way in which repairs, searches and the classifier hold people out."""

import numpy as np
import pytest

from evenhand.repairs.holding_out import share_out


@pytest.mark.parametrize("sizes", [(0.6, 0.4), (0.2,) * 5, (0.97, 0.03)])
def test_each_part_has_its_share_of_all_and_of_every_stratum(sizes):
    stratum = np.random.default_rng(0).integers(20, size=4_000) * 1.0
    shares = share_out(sizes, np.ones(4_000, int), None, 0, [stratum])
    assert (shares.sum(axis=0) == 1).all()
    assert shares.sum(axis=1) == pytest.approx(4_000 * np.array(sizes), abs=1)
    for part, size in zip(shares, sizes, strict=True):
        counts = np.bincount(stratum.astype(int), part - size)
        assert np.abs(counts).max() < 3.5


def test_every_row_has_the_same_chance():
    order = [np.arange(10.0)]
    held = [share_out((0.6, 0.4), np.ones(10, int), None, it, order)[1] for it in range(2_000)]
    assert np.mean(held, axis=0) == pytest.approx(0.4, abs=0.04)
