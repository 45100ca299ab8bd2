import pytest


@pytest.fixture
def quick_pictures(monkeypatch):
    """Pictures are made, but not rendered, which would take most of the time."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *arguments, **options: None)
