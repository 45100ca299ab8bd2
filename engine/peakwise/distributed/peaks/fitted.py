"""What a fit leaves on the workers, for `cut` and `predict`."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from peakwise_kernels import Array, Metric, select_backend

from ...distances.spaces import Space
from ...peaks.centers import check_center_rows
from ...peaks.checks import check_enough_rows
from ...peaks.new_rows import label_by_nearest
from ..dealing import Layout, deal
from ..held import Held, persisted, wait_for
from ..inputs import read
from ..lists import Lists, look_up
from ..machine import Machine
from ..shard import Inquiry
from ..spread import Spread, field
from . import cutting
from .noise import without_noise
from .patch import values_at
from .seating import Seating, nearest_names


@dataclass
class FittedPeaks:
    patches: Spread
    tree: Held | None
    relief: tuple[float, int] | None  # the dimension and the lists' length, where noise is looked for
    seating: Seating
    names: Any  # per input row: that of the row that stands for it
    n_distinct: int
    layout: Layout
    space: Space
    machine: Machine

    def cut(self, n_clusters: int | None, min_size: int | None, centers: Any, *limits: float | None) -> Any:
        check_enough_rows(n_clusters, self.n_distinct, len(self.names))
        return self.labels(self.choose_clusters(n_clusters, min_size, centers, *limits)[0])

    def choose_clusters(
        self, n_clusters: int | None, min_size: int | None, centers: Any, *limits: float | None
    ) -> tuple[Spread, Held]:
        """The patches with labels, and the centres' names."""
        if any(limit is not None for limit in limits):
            patches, names = cutting.cut_above(
                self.patches, *(-math.inf if at is None else at for at in limits)
            )
        elif centers is not None:
            given = check_center_rows(centers, len(self.names))
            patches, names = cutting.cut_at_rows(self.patches, given, self.names[given].compute())
        elif self.tree is not None:
            patches, names = cutting.cut_tree(self.patches, self.tree, n_clusters, min_size)
        elif n_clusters is not None:
            patches, names = cutting.cut_by_gamma(self.patches, int(n_clusters))
        else:
            raise ValueError("Only a model fitted with centers='saddle' can find the number of clusters.")
        if not self.relief:
            return patches, names
        may_drop = all(wish is None for wish in (n_clusters, centers, *limits))
        return without_noise(patches, names, self.n_distinct, *self.relief, may_drop=may_drop)

    def labels(self, patches: Spread) -> Any:
        labels = persisted(self.seating.per_input_row(patches, "labels", np.int32))
        wait_for(labels)
        return labels

    def predict(self, X: Any, model: Any) -> Any:
        source = read(X, None, self.space, self.machine, model, dtype=self.seating.way.source.dtype)
        rows, way = deal(source, self.layout, self.machine)
        shards = self.patches.map(field, name="shard")
        nearest = look_up(shards, rows.plan(field, name="points"), self.layout.regions, 1)
        told = Inquiry(nearest.plan(nearest_names)).ask(
            self.patches, values_at, columns=("labels", "neighborhood")
        )
        return way.back(nearest.plan(_label_new, told, metric=self.space.metric), np.int32)


def _label_new(nearest: Lists, told: list[Array], metric: Metric) -> Array:
    labels, radii = told or (np.empty(0, np.int32), np.empty(0))
    return label_by_nearest(
        select_backend("cpu"), labels, radii, metric.distance(nearest.reduced[:, 0]), nearest.rows
    )
