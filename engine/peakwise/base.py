"""What every estimator shares."""

from os import PathLike
from typing import Any

from sklearn.base import BaseEstimator


class Estimator(BaseEstimator):  # type: ignore[misc]
    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to one .npz file, which `peakwise.load` reads."""
        raise NotImplementedError

    def _state(self) -> dict[str, Any]:
        """All that a fit left, as arrays, sparse matrices, and lists and dictionaries of plain values."""
        params = self.get_params(deep=False)
        return {name: value for name, value in vars(self).items() if name not in params}

    def _restore(self, state: dict[str, Any]) -> None:
        """Take up a `_state`, whose arrays are on the host."""
        self.__dict__.update(state)
