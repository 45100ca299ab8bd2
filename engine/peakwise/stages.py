"""The parts of the density-peak variants, from which to put a new one together."""

from .peaks.centers import Clusters, around_densest, assign, centers_where, top_centers
from .peaks.halo import drop_halo
from .peaks.parents import DecisionGraph, decision_graph
from .peaks.rows import Rows
from .peaks.rules.centers import centers_by_rule
from .peaks.rules.radius import radius_by_rule, spread_radius
from .peaks.stages.adaptive import adaptive_density, intrinsic_dimension, keep_significant
from .peaks.stages.borders import borders_within
from .peaks.stages.cores import (
    decision_by_overlap,
    decision_by_paths,
    local_cores,
    through_cores,
    trees_of,
    without_sparse_cores,
)
from .peaks.stages.densities import kernel_density, list_distances, list_gaussian_density
from .peaks.stages.fusion import Fusion, domain_density
from .peaks.stages.geodesics import all_geodesics, decision_graph_of_matrix
from .peaks.stages.greedy import AverageLinks, GreedyRule, merge_closest, merge_greedily
from .peaks.stages.grid import Grid
from .peaks.stages.list_borders import list_borders, list_saddles
from .peaks.stages.listing import (
    count_subordinates,
    densest_listed,
    mean_squares,
    natural_length,
    nearest_marked,
    reverse_sums,
    sum_over_lists,
)
from .peaks.stages.merging import Saddles, absorb_small, prominences, regroup, saddle_sweep, union
from .peaks.stages.projection import principal_axes, project
from .peaks.stages.shared import shared_neighbors, weighted_decision_graph
from .peaks.stages.spreading import flood, flood_in_turn, join_closest, vote
from .peaks.stages.summaries import cluster_means, cluster_sizes, cluster_spreads, density_quantiles
from .peaks.stages.symmetric import SymmetricGraph
from .peaks.variants.base import Result, Variant
from .peaks.variants.families import (
    CountedVariant,
    KnnVariant,
    ListVariant,
    PeakVariant,
    RadiusVariant,
    TreeVariant,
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
