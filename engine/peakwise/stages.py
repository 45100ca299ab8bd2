"""The parts of the density-peak variants, from which to put a new one together."""

from .peaks.adaptive import adaptive_density, intrinsic_dimension, keep_significant
from .peaks.borders import borders_within
from .peaks.center_rules import centers_by_rule
from .peaks.centers import Clusters, around_densest, assign, centers_where, top_centers
from .peaks.cores import (
    decision_by_overlap,
    decision_by_paths,
    local_cores,
    through_cores,
    trees_of,
    without_sparse_cores,
)
from .peaks.density import kernel_density, list_distances, list_gaussian_density
from .peaks.fusion import Fusion, domain_density
from .peaks.geodesics import all_geodesics, decision_graph_of_matrix
from .peaks.greedy import AverageLinks, GreedyRule, merge_closest, merge_greedily
from .peaks.grid import Grid
from .peaks.halo import drop_halo
from .peaks.list_borders import list_borders, list_saddles
from .peaks.listing import (
    count_subordinates,
    densest_listed,
    mean_squares,
    natural_length,
    nearest_marked,
    reverse_sums,
    sum_over_lists,
)
from .peaks.merging import Saddles, absorb_small, prominences, regroup, saddle_sweep, union
from .peaks.parents import DecisionGraph, decision_graph
from .peaks.projection import principal_axes, project
from .peaks.radius_rules import radius_by_rule, spread_radius
from .peaks.rows import Rows
from .peaks.shared import shared_neighbors, weighted_decision_graph
from .peaks.spreading import flood, flood_in_turn, join_closest, vote
from .peaks.summaries import cluster_means, cluster_sizes, cluster_spreads, density_quantiles
from .peaks.symmetric import SymmetricGraph
from .peaks.variants.base import (
    CountedVariant,
    KnnVariant,
    ListVariant,
    PeakVariant,
    RadiusVariant,
    Result,
    TreeVariant,
    Variant,
)

__all__ = [
    "AverageLinks",
    "Clusters",
    "CountedVariant",
    "DecisionGraph",
    "Fusion",
    "GreedyRule",
    "Grid",
    "KnnVariant",
    "ListVariant",
    "PeakVariant",
    "RadiusVariant",
    "Result",
    "Rows",
    "Saddles",
    "SymmetricGraph",
    "TreeVariant",
    "Variant",
    "absorb_small",
    "adaptive_density",
    "all_geodesics",
    "around_densest",
    "assign",
    "borders_within",
    "centers_by_rule",
    "centers_where",
    "cluster_means",
    "cluster_sizes",
    "cluster_spreads",
    "count_subordinates",
    "decision_by_overlap",
    "decision_by_paths",
    "decision_graph",
    "decision_graph_of_matrix",
    "densest_listed",
    "density_quantiles",
    "domain_density",
    "drop_halo",
    "flood",
    "flood_in_turn",
    "intrinsic_dimension",
    "join_closest",
    "keep_significant",
    "kernel_density",
    "list_borders",
    "list_distances",
    "list_gaussian_density",
    "list_saddles",
    "local_cores",
    "mean_squares",
    "merge_closest",
    "merge_greedily",
    "natural_length",
    "nearest_marked",
    "principal_axes",
    "project",
    "prominences",
    "radius_by_rule",
    "regroup",
    "reverse_sums",
    "saddle_sweep",
    "shared_neighbors",
    "spread_radius",
    "sum_over_lists",
    "through_cores",
    "top_centers",
    "trees_of",
    "union",
    "vote",
    "weighted_decision_graph",
    "without_sparse_cores",
]
