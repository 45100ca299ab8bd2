import numpy as np
import pandas as pd
import pytest

from peakwise.cli.metric import SEARCH_ONLY, Metric, metric_options
from peakwise.distances.choice import _SPACES
from peakwise.distances.foreign import _REQUIRED, FOREIGN_METRICS
from tests.cli.running import printed_facts, run_peakwise


@pytest.fixture(autouse=True)
def places(tmp_path, monkeypatch):
    """Two towns about 10 km wide, one of them on the date line."""
    monkeypatch.chdir(tmp_path)
    town = np.arange(400) % 2
    X = np.random.default_rng(0).normal(np.array([[-17, 180], [-17, 179]])[town], 0.03)
    frame = pd.DataFrame({"lat": X[:, 0], "lon": (X[:, 1] + 180) % 360 - 180, "town": town})
    frame.to_csv("places.csv", index=False)


def test_every_metric_of_the_library_is_offered():
    assert set(Metric) == set(_SPACES)
    assert set(SEARCH_ONLY) == set(FOREIGN_METRICS) - {"minkowski", *_REQUIRED}


@pytest.mark.parametrize(
    "options", ["--metric canberra", "--neighbors nndescent --metric periodic --periods 360"]
)
def test_the_route_through_pynndescent_is_reported(options):
    pd.read_csv("places.csv").astype("float32").to_parquet("places.parquet")

    facts = printed_facts("cluster", "places.parquet", "--truth=town", *options.split())

    assert facts["Route"] == "nndescent on cpu, 20 neighbours, recall 1.000"


def test_haversine_takes_degrees_and_kilometres():
    options = "--metric haversine --density cutoff --radius 3 -k 2 --truth town"

    facts = printed_facts("cluster", "places.csv", *options.split())

    assert facts["Metric"] == "haversine in km, from latitude lat and longitude lon in degrees"
    assert facts["ARI"].startswith("1.0000")
    assert metric_options(Metric.haversine, None)["metric_params"]["sphere_radius"] == pytest.approx(
        6371, 1e-4
    )


def test_periods_go_by_column():
    pd.read_csv("places.csv").astype("float32").to_parquet("places.parquet")  # spares compiling float64

    facts = printed_facts(
        "cluster", "places.parquet", "--metric=periodic", "--periods=none,360", "-k2", "--truth=town"
    )

    assert (facts["Metric"], facts["ARI"]) == ("periodic, lon wraps at 360", "1.0000 against town")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--metric haversine", "two columns, latitude first"),
        ("--metric haversine --columns lon,lat", "two columns, latitude first"),
        ("--metric jaccard --neighbors approximate", "exact or nndescent"),
        ("--metric periodic", "go together"),
        ("--periods 360", "go together"),
        ("--metric periodic --periods 1,2", "2 periods for 3 columns"),
        ("--metric periodic --periods 1,-2,3", "positive numbers or none"),
        ("--metric periodic --periods day", "positive numbers or none"),
    ],
)
def test_usage_errors(options, message):
    result = run_peakwise("cluster", "places.csv", *options.split())

    assert result.exit_code == 2
    assert message in result.stderr
