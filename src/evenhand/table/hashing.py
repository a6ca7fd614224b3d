"""A hash of text that no library's version changes, so that folds and results stay the same."""

import numpy as np
import polars as pl

from evenhand.arrays import Ints

# 64-bit FNV-1a, by Fowler, Noll and Vo.
_OFFSET, _PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
# The output function of SplitMix64: Steele, Lea and Flood (2014), with Stafford's "Mix13".
_MIXING = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))


def stable_hash(texts: pl.Series) -> Ints:
    """FNV-1a of each text's UTF-8 bytes, then mixed so that every bit depends on them all."""
    lengths = texts.str.len_bytes().to_numpy().astype(np.int64)
    starts = np.cumsum(lengths) - lengths
    data = np.frombuffer(texts.str.join("").cast(pl.Binary).item(), np.uint8)
    keys = np.full(len(texts), _OFFSET)
    unfinished = np.arange(len(texts))
    for place in range(lengths.max(initial=0)):
        unfinished = unfinished[lengths[unfinished] > place]
        keys[unfinished] = (keys[unfinished] ^ data[starts[unfinished] + place]) * _PRIME
    for shift, multiplier in _MIXING:
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(multiplier)
    return keys.view(np.int64)
