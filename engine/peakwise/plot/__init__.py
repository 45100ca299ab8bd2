"""Pictures of clusterings. Each function takes and returns Matplotlib axes."""

try:
    import matplotlib  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "pictures need Matplotlib; install it with: pip install matplotlib", name="matplotlib"
    ) from error

from peakwise.plot.scatter import clusters

__all__ = ["clusters"]
