"""Puts the page together."""

import base64
import hashlib
import inspect
import re
import reprlib
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import __version__
from ..io.destination import replacing
from ..memory import require_host_memory
from ..plot.extra import require_extra
from ..plot.models import inner_model, read_labels
from .contents import Run
from .profiles import profile_clusters
from .scores import score_agreement
from .sections import describe_fit

require_extra("jinja2")

from jinja2 import Environment, StrictUndefined  # noqa: E402

_MOST_GROUPS = 4
_ROW_BYTES = 100
# Control characters, and marks of direction that would show the figures after a value backwards.
_UNSHOWN = re.compile("[\x00-\x08\x0e-\x1f\u202a-\u202e\u2066-\u2069]")


class Setting(NamedTuple):
    name: str
    value: str
    is_default: bool


def write_page(run: Run, path: Path) -> None:
    require_host_memory(len(run.labels) * _ROW_BYTES, "Leave the report out, or make one of fewer rows.")
    page = _UNSHOWN.sub("", _render(run))
    with replacing(path) as draft:
        # A file's name may hold bytes that are no text.
        draft.write_bytes(page.encode(errors="replace"))


def _render(run: Run) -> str:
    labels = read_labels(run.labels, len(run.labels))
    largest = sorted(run.fits, key=lambda fit: -len(labels[fit.rows]))[:_MOST_GROUPS]
    template, style, script = (
        files(__package__).joinpath(name).read_text("utf-8")
        for name in ("page.html", "page.css", "slider.js")
    )
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"count": "{:,}".format, "share": _as_percent}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.from_string(template).render(
        run=run,
        n_rows=len(labels),
        n_noise=int(np.count_nonzero(labels < 0)),
        agreement=score_agreement(*run.truth, labels) if run.truth else [],
        sections=[describe_fit(run, fit, labels[fit.rows]) for fit in largest],
        profiles=profile_clusters(run, labels),
        method=type(inner_model(run.fits[0].model)).__name__,
        settings=_list_settings(run.fits[0].model),
        version=__version__,
        style=style,
        script=script,
        policy=f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'",
    )


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _as_percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def _list_settings(model: Any) -> list[Setting]:
    """Those that were changed come first."""
    inner, short = inner_model(model), reprlib.Repr()
    short.maxstring = short.maxother = 80
    settings = [] if inner is model else [Setting("scale", repr(model.scaler_.scale_), model.scale == "none")]
    for name, parameter in inspect.signature(type(inner)).parameters.items():
        if name != "progress":
            value = short.repr(getattr(inner, name))
            settings.append(Setting(name, value, value == short.repr(parameter.default)))
    return sorted(settings, key=lambda setting: setting.is_default)
