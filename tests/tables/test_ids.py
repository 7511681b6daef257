import numpy as np
import pandas as pd
import pytest

from shortlist.tables.ids import codes_of, keys_of, matches, may_match
from shortlist.tables.sheet import fold, fold_each


def spellings(count, seed):
    """With gaps, and an index that repeats."""
    random, letters = np.random.default_rng(seed), [*"aA007. \t\n\v\x1c\xa0ßÉ", "e\u0301"]
    texts = ["".join(random.choice(letters, random.integers(1, 5))) for _ in range(count)]
    return pd.Series([None, *texts], np.arange(count + 1) // 2, "str")


def test_folding_in_bulk_is_folding_each():
    texts = spellings(3000, 0)
    assert fold_each(texts)[1:].tolist() == [fold(text) for text in texts[1:]]


def test_the_keys_of_batches_tell_the_same_ids_apart():
    ids = spellings(3000, 1)
    keys = pd.concat([keys_of(ids[:1]), keys_of(ids[1:700]), keys_of(ids[700:])])
    np.testing.assert_array_equal(keys.factorize()[0], codes_of(ids)[0])


@pytest.mark.parametrize("count", [0, 200])
def test_no_match_is_lost_by_looking_only_at_those_that_may(count):
    known, wanted = codes_of(spellings(500, 2))[1], spellings(count, 3)[1:]
    near = known[may_match(known, wanted)].reset_index(drop=True)
    assert len(near) < len(known) / 2
    found = [each.reindex(matches(wanted, each)).tolist() for each in (known, near)]
    assert pd.Series(found[0]).equals(pd.Series(found[1]))
