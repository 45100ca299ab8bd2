"""Pictures of clusterings.

Each function draws on `ax` and returns it. By default that is the axes of a new figure which pyplot does not
track: use `ax.figure.savefig(...)`. What a picture samples or leaves out is written below it.
"""

from .extra import require_extra

require_extra("matplotlib")

from .curves import elbow, k_distance  # noqa: E402
from .decision import decision_graph  # noqa: E402
from .scatter import clusters  # noqa: E402
from .silhouettes import silhouette  # noqa: E402
from .trees import tree  # noqa: E402

__all__ = ["clusters", "decision_graph", "elbow", "k_distance", "silhouette", "tree"]
