"""Tables that can be read in two ways are read in the right one, or else the cause is named."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from kflows_cli import Forecaster
from kflows_cli.errors import DataError

VALUES = np.random.default_rng(0).uniform(1, 99, (30, 3)).round(1)


def table(header, row):
    return "\n".join(
        [header, *(row.format(*cells, k=k + 1, year=1980 + k) for k, cells in enumerate(VALUES))]
    )


@pytest.mark.parametrize("years", [5, 12, 40])
def test_a_year_and_twelve_columns_of_noise_are_never_taken_for_months(read, years):
    for seed in range(20):
        noise = np.random.default_rng(seed).normal(size=(years, 12)).round(3)
        with pytest.raises(DataError, match="may have a row for each year"):
            read("".join(f"{1950 + k} {' '.join(map(str, row))}\n" for k, row in enumerate(noise)))


@pytest.mark.parametrize(
    "text",
    [
        table("rate", "{0}%"),
        table("year,rate", "{year},{0}%"),
        table("year;rate", "{year};{0} %").replace(".", ","),
        table("year rate", "{year} {0}%"),
        table("year rate", "{year} {0} %"),
    ],
)
def test_percentages_are_read_as_written(read, text):
    series = read(text)
    assert series.columns == ("rate",)
    assert_array_equal(series.values, VALUES[:, :1])


def test_the_percentages_of_a_data_frame_are_read_and_remarked_on():
    notes, frame = [], pd.DataFrame({"rate": [f"{value}%" for value in VALUES[:, 0]]})
    forecaster = Forecaster("linear", note=notes.append).fit(frame)
    assert_array_equal(forecaster.model_.series.values, VALUES[:, :1])
    assert "10% is read as 10" in notes[0]


def test_a_column_in_which_only_some_cells_are_percentages_is_refused(read):
    with pytest.raises(DataError, match=r"line 32, column 'rate': '0.25' .* which are percentages"):
        read(table("year,rate", "{year},{0}%") + "\n2010,0.25")


def test_a_mark_among_percentages_needs_no_sign(read):
    series = read(table("year,rate", "{year},{0}%") + "\n2010,-999\n2011,4%", missing=("-999",))
    assert_array_equal(series.values[:, 0], [*VALUES[:, 0], np.nan, 4])


@pytest.mark.parametrize(
    ("row", "last"), [("{0}%", "0"), ("{0}%", "NA"), ("{year}-01-01,{0}%", "Source: the census")]
)
def test_a_first_row_of_percentages_is_data_whatever_the_last_line_holds(read, row, last):
    series = read(table("", row) + "\n" + last)
    assert series.columns == ("x1",)
    assert_array_equal(series.values[:30], VALUES[:, :1])


@pytest.mark.parametrize(("lead", "row"), [("", "{0},{1},{2}"), ("t,", "{k},{0},{1},{2}")])
def test_quantiles_are_names(read, lead, row):
    series = read(table(lead + "5%,50%,95%", row))
    assert series.columns == ("5%", "50%", "95%")
    assert_array_equal(series.values, VALUES)


@pytest.mark.parametrize("separator", [" ", "\t", ","])
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ('"a" "b" "c"', '"{year}-01-01" {0} {1} {2}'),
        ('"10" "20" "50"', '"{k}" {0} {1} {2}'),
        ('"x"', '"{k}" {0}'),
        ("1 2 3", "{k} {0} {1} {2}"),
        ("10 20 50", "r{k} {0} {1} {2}"),
    ],
)
def test_a_header_of_r_has_no_cell_for_the_row_names(read, separator, header, row):
    series, names = read(table(header, row).replace(" ", separator)), header.replace('"', "").split()
    assert list(series.columns) == names
    assert_array_equal(series.values, VALUES[:, : len(names)])


def test_row_names_may_repeat_unless_they_are_numbers(read):
    text = table("a,b,c", "r{k},{0},{1},{2}").replace("r2,", "r1,")
    assert_array_equal(read(text).values, VALUES)
    with pytest.raises(DataError, match="may not be row names"):
        read(text.replace("r", ""))


@pytest.mark.parametrize(
    ("header", "row"), [("date,rain", "{year}-01-01,{0},{1}"), ("year,rain", "{year},{0},{1}")]
)
def test_times_are_not_row_names_where_a_later_name_is_missing(read, header, row):
    with pytest.raises(DataError, match="Add any missing name"):
        read(table(header, row))


def test_row_names_may_stand_before_a_time_or_a_quoted_duration(read):
    assert_array_equal(read(table("year,rain", "{k},{year},{0}")).values, VALUES[:, :1])
    assert_array_equal(read(table('"hours","rain"', '"{k}",{0},{1}')).values, VALUES[:, :2])
