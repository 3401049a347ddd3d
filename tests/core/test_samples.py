"""The shapes in which observations of items may come."""

import pandas
import pytest

from finitum import InputError
from finitum_bandits import KMax
from finitum_selection import Selection

SAMPLES = {"a": [0, 4, 0, 4, 2], "b": [3, 3, 1, 1, 7]}
BY_DAY = pandas.DataFrame(SAMPLES, index=pandas.RangeIndex(1, 6, name="Day"))


@pytest.mark.parametrize("given", [{"samples": SAMPLES}, {"samples": BY_DAY, "wide": True}])
def test_both_kinds_take_a_dict_or_a_wide_frame(given):
    for items in (Selection(size=1, **given).items, KMax(size=1, **given).laws):
        assert dict(zip(items.names, items.means, strict=True)) == pytest.approx({"a": 2, "b": 3})


def test_a_column_of_row_numbers_is_never_taken_for_an_item(tmp_path):
    BY_DAY.to_csv(path := tmp_path / "wide.csv")
    with pytest.raises(InputError, match="'Day', seems to number the rows"):
        Selection(samples=path, wide=True, size=1).load()
    source = {"file": path, "ignore": ["Day"]}
    assert Selection(samples=source, wide=True, size=1).items.names == ("a", "b")
