import numpy as np
import pytest

import peakwise as pw
from bench.suite.jobs import customers
from peakwise.tables.names import find_coordinates


@pytest.mark.parametrize(
    ("names", "places"),
    [
        ("LON,lat", (1, 0)),
        ("lat,long_term,lng", (0, 2)),
        ("pickup_lat,pickup_long,fare", (0, 1)),
        ("decimalLatitude,decimalLongitude", (0, 1)),
        ("Latitude (north),Longitude (WGS84)", (0, 1)),
        ("LAT_N,LONG_W", (0, 1)),
        ("lat,long_term", None),
        ("lat_ms,long", None),
        ("p99_lat,long_calls", None),
        ("lat_rad,lon_rad", None),
        ("pickup_lat,pickup_lon,dropoff_lat,dropoff_lon", None),
        ("y,x", None),
    ],
)
def test_a_latitude_and_a_longitude_go_together(names, places):
    assert find_coordinates(names.split(",")) == places


@pytest.mark.parametrize("names", ["lat_ms long_term", "z_score x_ray_dose"])
def test_a_word_in_passing_does_not_spare_a_column_its_scaling(names):
    X = np.random.default_rng(0).normal(size=(2, 100)) * [[1], [20]]

    assert pw.TableScaler().fit(dict(zip(names.split(), X, strict=True))).scale_ == "standard"


def test_numbers_that_name_things_are_left_out():
    random, columns = np.random.default_rng(0), customers(600)[0]
    codes = {
        "CustomerID": np.arange(600),
        "RowNumber": np.arange(600),
        "zip": random.choice(random.integers(10_000, 99_999, 40), 600),
        "Region": random.integers(30, size=600),
    }
    measures = {"visits_no": random.poisson(30, 600), "km_to_store": random.integers(50, size=600)}

    scaler = pw.TableScaler().fit(columns | codes | measures)

    assert scaler.get_feature_names_out().tolist() == ["age", "income", *measures]


def test_a_surveys_ratings_do_not_give_way_to_one_continuous_column():
    random = np.random.default_rng(0)
    ratings = {f"q{number}": random.integers(1, 6, 200) for number in range(4)}

    def kept(columns):
        return pw.TableScaler().fit(columns | {"age": random.integers(18, 80, 200)}).get_feature_names_out()

    assert kept(ratings).tolist() == [*ratings, "age"]
    assert kept({"q0": ratings["q0"]}).tolist() == ["age"]


def test_an_identifier_is_not_the_continuous_column_that_flags_give_way_to():
    flags = {name: np.arange(600) // 2**bit % 2 for bit, name in enumerate("abc")}

    assert "flag" not in pw.TableScaler().fit({"id": np.arange(600), **flags}).kinds_
