"""The pictures, the scores and the slider of one fit."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from matplotlib.axes import Axes

from peakwise_kernels import Array

from .. import plot
from ..dbscan.estimator import DBSCAN
from ..kmeans.estimator import KMeans
from ..plot.axes import axes_or_new
from ..plot.inputs import Points, read_points
from ..plot.models import inner_model
from ..plot.projection import Plane, has_plane, lay_out
from ..plot.scatter import Frame, draw_plane, find_frame
from ..plot.silhouettes import draw_silhouettes, has_silhouettes, measure_silhouettes
from ..plot.trees import has_tree
from .contents import Fit, Run
from .cuts import describe_cuts
from .scores import Score, score_separation

_SIZE, _DPI = (5.4, 4.2), 170  # text of the usual size stays readable on a phone
_FLATTEST, _TALLEST = 0.4, 1.25  # a frame that would be more oblong is stretched
_MOST_ELBOW_CLUSTERS = 100

Drawing = Callable[[Axes], object]


class Picture(NamedTuple):
    title: str
    caption: str
    png: str  # in base 64


class Section(NamedTuple):
    group: str
    n_rows: int
    pictures: list[Picture]
    scores: list[Score]
    cuts: dict[str, Any] | None


def describe_fit(run: Run, fit: Fit, labels: Array) -> Section:
    X, pictures, scores, cuts = run.X, [], [], None
    if run.is_grouped:
        X = {name: column[fit.rows] for name, column in X.items()} if isinstance(X, dict) else X[fit.rows]
    points, model = read_points(X, fit.model, run.names), inner_model(fit.model)
    if has_plane(points):
        frame = find_frame(plane := lay_out(points, labels))
        caption = "Across: {}. Up: {}.".format(*plane.names) + " Grey is noise." * bool(labels.min() < 0)
        pictures.append(_draw("Clusters", caption, partial(_draw_rows, plane, frame)))
        cuts = describe_cuts(model, plane, frame, _shape_of(plane, frame) or _SIZE[1] / _SIZE[0])
    pictures += [_draw(*each) for each in _diagnostics(model, points, labels, run.weights is not None)]
    if has_silhouettes(points):
        found = measure_silhouettes(points, labels, model)
        scores = score_separation(model, points, labels, found)
        if len(found.values):
            caption = (
                "Near 1, a row is well inside its cluster; below 0, another cluster is nearer on average."
            )
            pictures.append(_draw("Silhouette", caption, lambda ax: draw_silhouettes(ax, found)))
    return Section(fit.name, len(labels), pictures, scores, cuts)


def _diagnostics(
    model: Any, points: Points, labels: Array, is_weighted: bool
) -> Iterator[tuple[str, str, Drawing]]:
    """The pictures that are particular to the method."""
    is_by_density = hasattr(model, "density_")
    if is_by_density and model.delta_ is not None:
        caption = "A peak is dense and far from any denser row. Ringed rows are the clusters' centres."
        yield "Decision graph", caption, partial(plot.decision_graph, model, labels=labels)
    if has_tree(model):
        title = "Peak tree" if is_by_density else "Dendrogram"
        caption = "The higher two branches join, the more distinct they are."
        yield title, caption, partial(plot.tree, model, labels=labels)
    # New curves are drawn without weights, and so would not be those of a weighted fit.
    can_measure = has_silhouettes(points) and not is_weighted
    if isinstance(model, KMeans) and (
        model.inertia_curve_ is not None or (can_measure and model.n_clusters_ <= _MOST_ELBOW_CLUSTERS)
    ):
        caption = "Beyond the bend, more clusters gain little. The ring is the number that was used."
        yield "Elbow", caption, partial(plot.elbow, model, X=points.X)
    if isinstance(model, DBSCAN) and (model.k_distances_ is not None or can_measure):
        caption = "Rows below the line are core rows. A good eps is near the bend."
        yield "k-distance", caption, partial(plot.k_distance, model, X=points.X)


def _shape_of(plane: Plane, frame: Frame) -> float | None:
    """The height over the width at which circles are round, unless that is too oblong."""
    shape = (plane.aspect or 0) * (frame.y[1] - frame.y[0]) / (frame.x[1] - frame.x[0])
    return shape if _FLATTEST <= shape <= _TALLEST else None


def _draw_rows(plane: Plane, frame: Frame, ax: Axes) -> None:
    ax.set_box_aspect(_shape_of(plane, frame))
    draw_plane(ax, plane, frame)


def _draw(title: str, caption: str, drawing: Drawing) -> Picture:
    drawing(ax := axes_or_new(None, _SIZE, _DPI))
    with warnings.catch_warnings():
        # The caption has the columns' names too, in the browser's fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        ax.figure.savefig(png := io.BytesIO(), format="png", dpi=_DPI, metadata={"Software": None})  # type: ignore[union-attr]
    return Picture(title, caption, base64.b64encode(png.getvalue()).decode())
