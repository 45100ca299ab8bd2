"""The known answers of `Memberships`, for the self-check."""

import numpy as np

from ..backend import CudaBackend
from ..catalog import Unit
from ..known import Answers, Check, small_case


def _check_memberships(backend: CudaBackend, unit: Unit) -> Answers:
    X, _, distances = small_case(unit, 3)
    X, squares, weights = X + 1, distances[:, :5] ** 2, 1 + np.arange(len(X)) % 3.0
    least = squares.min(axis=1, keepdims=True)
    closeness = np.where(squares == least, 1, least / np.maximum(squares, 1e-9)) ** 2
    memberships = closeness / closeness.sum(axis=1, keepdims=True)
    yield "table", backend.memberships.table(backend.asarray(X), X[:5], 1.5), memberships
    blend = backend.memberships.blend(backend.asarray(X), backend.asarray(weights), 1.5, 0)
    step, shares = blend.step(X[:5]), weights[:, None] * memberships**1.5
    yield "step", step.centers, shares.T @ X / shares.sum(axis=0)[:, None]
    yield "step", step.weights, weights @ memberships
    yield "step", np.array([step.inertia, step.objective]), [weights @ least[:, 0], (shares * squares).sum()]
    yield "step", blend.labels, squares.argmin(axis=1)


def _check_projected(backend: CudaBackend, unit: Unit) -> Answers:
    X, means = np.array([[0.0, 9], [9, 4], [1, 3], [2, 9]]), np.array([[0.0, 0], [4, 4]])
    labels = backend.memberships.nearest_projected(backend.asarray(X), means, np.eye(2), np.ones(2))
    yield "nearest_projected", labels, [0, 1, 0, -1]


CHECKS: dict[str, Check] = {"memberships": _check_memberships, "projected": _check_projected}
