"""Typed getters against Python's own fractions and dates."""

from datetime import UTC, datetime
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from finitum import InputError
from finitum.tables import TableSource


@pytest.fixture
def column(tmp_path):
    def read(*cells, **options):
        (tmp_path / "t.csv").write_text("id;x\n" + "".join(f"a;{c}\n" for c in cells), "utf-8")
        return TableSource.from_option({"file": "t.csv", **options}, tmp_path).read("id", "x")

    return read


def amounts(table):
    values, unit = table.decimals("x")
    return [value * unit for value in values.tolist()]


@pytest.mark.parametrize("style", ["{}", "{:,}", "€ {:,}"])
@pytest.mark.parametrize("marks", [".,", ",.", ", ", ".'"])
def test_random_amounts_are_exact(column, style, marks):
    rng = np.random.default_rng(1)
    texts = [
        f"{rng.integers(10 ** rng.integers(1, 14))}.{rng.integers(1, 9999)}" for _ in range(200)
    ]
    written = [
        f"{style.format(int(whole))}.{part}".translate(str.maketrans(".,", marks))
        for whole, part in (text.split(".") for text in texts)
    ]
    table = column(*written)
    assert amounts(table) == [Fraction(text) for text in texts]
    assert table.floats("x").tolist() == [float(text) for text in texts]


@pytest.mark.parametrize("places", [0, 2, 7, 12])
def test_floats_in_memory_mean_what_they_print(places):
    floats = np.random.default_rng(2).uniform(-5000, 5000, 300).round(places)
    table = TableSource(file={"x": floats}).read("x")
    assert amounts(table) == [Fraction(repr(value)) for value in floats.tolist()]


def test_large_integers_beside_gaps_keep_their_digits():
    frame = pd.DataFrame({"x": pd.array([2**60 + 1, None], "Int64")})
    assert TableSource(file=frame).read("x").integers("x", blank=0).tolist() == [2**60 + 1, 0]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1,500", "2,25"], {}, ["1.5", "2.25"]),
        (["1,500", "2,000,000"], {}, ["1500", "2000000"]),
        (["1,500"], {"decimal": "."}, ["1500"]),
        (["1,500"], {"decimal": ","}, ["1.5"]),
        (["0.125"], {}, ["0.125"]),
        (["-2.50", "(3)", "−4", "-$5", ".5"], {}, ["-2.5", "-3", "-4", "-5", "0.5"]),
        (["12,34,567"], {}, ["1234567"]),
        (["0.30000000000000004", "5"], {}, ["0.30000000000000004", "5"]),
        (["0.30000000000000004", "5000"], {"places": 2}, ["0.3", "5000"]),
    ],
)
def test_spellings(column, cells, options, expected):
    assert amounts(column(*cells, **options)) == [Fraction(text) for text in expected]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["7", "1,500"], r"row 3, column 'x': '1,500' is ambiguous: set `decimal"),
        (["1.500"], "is ambiguous"),
        (["1.5", "2,5"], "'2,5' is not a number where the decimal mark is '.'"),
        (["$5", "€5"], r"'€5' is not in \$"),
        (["0.30000000000000004", "5000"], "set `places`"),
        (["1e400"], "more than 18 digits"),
        (["9" * 19], "more than 18 digits"),
        *(
            ([cell], "not a number")
            for cell in ("nan", "inf", "1-2", "-", "1.2.3", "5%", "1$2", "")
        ),
    ],
)
def test_doubtful_numbers(column, cells, message):
    with pytest.raises(InputError, match=message):
        amounts(column(*cells))


def test_rounding_never_makes_a_quantity_whole(column):
    with pytest.raises(InputError, match="not a whole number"):
        column("1.2", places=0).integers("x")


def test_blanks(column):
    assert column("", "3").integers("x", blank=0).tolist() == [0, 3]
    assert np.isnan(column("", "3").floats("x", blank=np.nan)).tolist() == [True, False]


def test_booleans(column):
    truths = column("TRUE", "false", "1", "0", "Yes", "").booleans("x", blank=False)
    assert truths.tolist() == [True, False, True, False, True, False]
    with pytest.raises(InputError, match="row 3, column 'x': '2'"):
        column("1", "2").booleans("x")


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-14T15:30:00",
        "2024-03-14 16:30+01:00",
        "14/03/2024 15:30",
        "3/14/24 3:30 PM",
        "14.03.2024 15:30:00",
        "Thu, 14 Mar 2024 15:30:00 GMT",
        "March 14th, 2024 3:30 pm",
    ],
)
def test_dates(column, text):
    values, dated = column(text).times("x")
    assert dated
    assert values.tolist() == [datetime(2024, 3, 14, 15, 30, tzinfo=UTC).timestamp()]


def test_day_and_month(column):
    february = datetime(2024, 2, 1, tzinfo=UTC).timestamp()
    with pytest.raises(InputError, match="day-first"):
        column("01/02/2024").times("x")
    assert column("01/02/2024", dates="day-first").times("x").values[0] == february
    assert column("01/02/2024", "13/02/2024").times("x").values[0] == february
    with pytest.raises(InputError, match="row 3"):
        column("13/02/2024", "02/13/2024").times("x")
    assert not column("140", "160").times("x").dated


@pytest.mark.parametrize(
    ("text", "dates"),
    [
        ("45365.3333333", "serial"),
        ("2024-03-14 08:00", "serial"),
        ("24/03/14 8:00", "year-first"),
    ],
)
def test_dates_that_need_the_option(column, text, dates):
    values, dated = column(text, dates=dates).times("x")
    assert (values[0], dated) == (datetime(2024, 3, 14, 8, tzinfo=UTC).timestamp(), True)


def test_dates_with_no_separator(column):
    values = column("20240314", dates="year-first").times("x").values
    assert values[0] == datetime(2024, 3, 14, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("text", "options"), [("13:05:10", {}), ("1e300", {"dates": "serial"}), ("9" * 400, {})]
)
def test_what_is_no_date(column, text, options):
    with pytest.raises(InputError, match="row 2"):
        column(text, **options).times("x")


def test_percentages_and_wide_digits(column):
    assert column("60%", "12,5 %", "0,1").floats("x").tolist() == [0.6, 0.125, 0.1]
    assert amounts(column("\uff11\uff12\uff0e\uff15")) == [12.5]


@pytest.mark.parametrize("distinct", [1, 300, 10**9])
@pytest.mark.parametrize("form", [None, "{}", "a long name, number {}"])
def test_labels_are_numbered_as_a_dict_numbers_them(column, distinct, form):
    ids = np.random.default_rng(3).integers(distinct, size=40_000)
    texts = list(map((form or "{}").format, ids.tolist()))
    table = column(*texts) if form else TableSource(file={"x": ids}).read("x")
    codes, labels = table.text("x")
    assert labels == tuple(dict.fromkeys(texts))
    assert [labels[code] for code in codes.tolist()] == texts


def test_a_point_and_zero_among_whole_numbers(column):
    assert column("7", "7.0", "007").text("x").labels == ("7", "007")
    assert column("1", "1.0", "1.1").text("x").labels == ("1", "1.0", "1.1")


def test_shared_text():
    table = TableSource(file={"a": [1, 2, 3], "b": ["3", None, "x"]}).read("a")
    codes, labels = table.shared_text("a", "b")
    assert (codes.tolist(), labels) == ([[0, 1, 2], [2, -1, 3]], ("1", "2", "3", "x"))
