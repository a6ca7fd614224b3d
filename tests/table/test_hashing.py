import numpy as np
import polars as pl

from evenhand.table.hashing import stable_hash
from tests.support.tables import read

# From the test suite that Noll publishes with FNV.
FNV_1A = {"": 0xCBF29CE484222325, "a": 0xAF63DC4C8601EC8C, "foobar": 0x85944171F73967E8}


def split_mix(z):
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def test_the_hash_gives_the_published_values():
    assert split_mix(0x9E3779B97F4A7C15) == 0xE220A8397B1DCDAF  # SplitMix64's first, from seed 0.
    keys = stable_hash(pl.Series(list(FNV_1A))).view(np.uint64)
    assert keys.tolist() == [split_mix(it) for it in FNV_1A.values()]
    assert not len(stable_hash(pl.Series([], dtype=pl.String)))


def test_a_cluster_is_keyed_by_the_hash_of_its_label():
    frame = pl.DataFrame({"g": ["a", "b"], "d": [0, 1], "c": [" Māori", "foobar"]})
    keys = read(frame, cluster="c").cases.cluster.view(np.uint64)
    assert keys[1] == split_mix(FNV_1A["foobar"])
    assert keys[0] == stable_hash(pl.Series(["Māori"])).view(np.uint64)[0]
