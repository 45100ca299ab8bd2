"""What the slider shows. Each stop is the model's own `cut` of all rows, of which the page keeps a sample."""

import copy
from typing import Any

import numpy as np

from peakwise_kernels import Array

from ..plot.palette import hex_colors
from ..plot.projection import Plane
from ..plot.sampling import sample_clusters
from ..plot.scatter import Frame
from ..tables.matching import match_numbers, renumber
from ..validation import on_host

_SAMPLE_SIZE, _GRID = 6000, 2000
_MOST_STOPS, _FEWEST_STOPS = 40, 5
# In all cuts together. A halo is measured anew for each.
_MOST_CUT_ROWS, _MOST_ROWS_WITH_HALO = 2.4e7, 2e5
_MOST_LISTED = 20


def describe_cuts(model: Any, plane: Plane, frame: Frame, shape: float) -> dict[str, Any] | None:
    """As `slider.js` takes it. None for a model with fewer than two cuts."""
    if not hasattr(model, "cut"):
        return None
    model = copy.copy(model).set_params(progress=False)
    sample = sample_clusters(plane.labels, _SAMPLE_SIZE)[0]
    sample = np.random.default_rng(0).permutation(sample)  # the order of drawing
    rows, stable = plane.rows[sample], getattr(model, "suggested_cuts_", None) or []
    labels, sizes, stops = {}, {}, {}
    for count in _choose_counts(model, stable):
        try:
            whole = np.asarray(on_host(model.cut(n_clusters=count)))
        except ValueError:  # the tree has no more branches
            break
        labels[count], sizes[count] = whole[rows], np.bincount(whole + 1, minlength=count + 1)
        is_fitted = count == model.n_clusters_ and np.array_equal(whole, on_host(model.labels_))
        stops[count] = {"count": count, "isStable": count in stable, "isFitted": is_fitted}
    if len(stops) < 2:
        return None
    start = min(stops, key=lambda count: abs(count - model.n_clusters_))
    inks = _choose_inks(labels, plane.labels[sample], start)
    used = np.unique(np.concatenate([[-1], *inks.values()]))
    # Rows that no cut parts are stored once.
    kinds, kind_of_row = np.unique(np.column_stack([*labels.values()]), axis=0, return_inverse=True)
    for (count, stop), of_kinds in zip(stops.items(), kinds.T, strict=True):
        colors, members = used.searchsorted(np.append(inks[count], -1)), sizes[count][1:]
        listed = np.sort(np.argsort(-members, kind="stable")[:_MOST_LISTED])
        stop |= {
            "labels": of_kinds.tolist(),
            "colors": colors[of_kinds].tolist(),
            "listed": np.column_stack([listed, colors[listed], members[listed]]).tolist(),
            "noise": int(sizes[count][0]),
        }
    return {
        "rows": rows.tolist(),
        "x": _on_grid(plane.x[sample], *frame.x),
        "y": _on_grid(plane.y[sample], *frame.y),
        "grid": _GRID,
        "shape": shape,
        "kinds": kind_of_row.ravel().tolist(),
        "palette": hex_colors(used),
        "stops": [*stops.values()],
        "start": [*stops].index(start),
    }


def _choose_counts(model: Any, stable: list[int]) -> list[int]:
    """All up to well past the fitted count; or else those that are near it, stable, or spread out."""
    fitted, budget = (
        int(model.n_clusters_),
        _MOST_ROWS_WITH_HALO if getattr(model, "halo", 0) else _MOST_CUT_ROWS,
    )
    n_stops = int(np.clip(budget / len(model.labels_), _FEWEST_STOPS, _MOST_STOPS))
    highest = max(2 * fitted, fitted + 12)
    near = sorted(
        range(max(fitted - n_stops, 1), min(fitted + n_stops, highest) + 1), key=lambda k: abs(k - fitted)
    )
    spread = np.geomspace(1, highest, n_stops // 2).round().astype(int).tolist()
    wanted = [*near[:3], *stable, *spread, *near]
    return sorted([*dict.fromkeys(wanted)][:n_stops])


def _choose_inks(labels: dict[int, Array], fitted: Array, start: int) -> dict[int, Array]:
    """Per cut, the label whose colour each cluster takes: that of its rows one stop nearer to the fit."""
    inks, counts, unused = {}, [*labels], int(fitted.max()) + 1
    at = counts.index(start)
    for way in (counts[at:], counts[at::-1]):
        before = fitted
        for count in way:
            if count not in inks:
                inks[count] = match_numbers(before, labels[count], count, unused)
            unused = max(unused, int(inks[count].max()) + 1)
            before = renumber(labels[count], inks[count])
    return inks


def _on_grid(values: Array, low: float, high: float) -> Any:
    return ((values - low) / (high - low) * _GRID).clip(0, _GRID).round().astype(int).tolist()
