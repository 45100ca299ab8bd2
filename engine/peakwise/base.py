"""What every estimator shares."""

from os import PathLike
from typing import Any

from sklearn.base import BaseEstimator

from .saving.files import save


class Estimator(BaseEstimator):  # type: ignore[misc]
    # These only steer `fit`, so a model can be saved without one that is a function.
    _fit_only_params: tuple[str, ...] = ("init",)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to one .npz file, which `peakwise.load` reads.

        The file appears whole or not at all.
        """
        save(self, path)

    def _state(self) -> dict[str, Any]:
        """All that a fit left, as arrays, sparse matrices, and lists and dictionaries of plain values."""
        params = self.get_params(deep=False)
        return {
            name: value
            for name, value in vars(self).items()
            if name not in params and not name.startswith(("_sklearn", "_metadata", "_skl_"))
        }

    def _restore(self, state: dict[str, Any]) -> None:
        """Take up a `_state`, whose arrays are on the host.

        It comes from a file, so whatever a kernel will trust must first pass `saving.checks`.
        """
        self.__dict__.update(state)
