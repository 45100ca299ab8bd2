"""The libraries that only pictures need."""

import importlib


def require_extra(name: str) -> None:
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'pictures need {name}. Run `pip install ".[plot]"` in the clone of Peakwise, '
            "or `pip install matplotlib jinja2`",
            name=name,
        ) from error
