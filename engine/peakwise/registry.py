"""The clustering methods by name. Names are known without importing any estimator."""

import importlib
from typing import Any

DEFAULT_METHOD = "density-peaks"
MAIN_METHODS = {
    "density-peaks": ".peaks.estimator:DensityPeaks",
    "kmeans": ".kmeans.estimator:KMeans",
    "dbscan": ".dbscan.estimator:DBSCAN",
    "agglomerative": ".hierarchy.agglomerative:AgglomerativeClustering",
    "bisecting-kmeans": ".hierarchy.bisecting:BisectingKMeans",
    "fuzzy-cmeans": ".stream.fuzzy_cmeans:FuzzyCMeans",
    "three-way": ".overlapping.three_way:ThreeWay",
}
CATEGORICAL_METHODS = {
    "hcas": ".categorical.hcas:HCAS",
    "kmodes": ".categorical.kmodes:KModes",
    "kprototypes": ".categorical.kprototypes:KPrototypes",
    "rock": ".categorical.rock:ROCK",
    "mgr": ".categorical.mgr:MGR",
    "mtmdp": ".categorical.mtmdp:MTMDP",
    "mnig": ".categorical.mnig:MNIG",
}
STREAM_METHODS = {
    "cw-stream": ".stream.cw_stream:CWStream",
    "hpstream": ".stream.hpstream:HPStream",
    "castream": ".stream.castream:CAStream",
}
VARIANTS = {
    "dpc": ".peaks.variants.dpc:DPC",
    "adpc-knn": ".peaks.variants.adpc_knn:ADPCKNN",
    "woa-dpc": ".peaks.variants.woa_dpc:WOADPC",
    "entropy-dpc": ".peaks.variants.entropy_dpc:EntropyDPC",
    "gini-dpc": ".peaks.variants.gini_dpc:GiniDPC",
    "gap-dpc": ".peaks.variants.gap_dpc:GapDPC",
    "dpc-gev": ".peaks.variants.dpc_gev:DPCGEV",
    "dpc-ci": ".peaks.variants.dpc_ci:DPCCI",
    "ndpc": ".peaks.variants.ndpc:NDPC",
    "ndpc-ac": ".peaks.variants.ndpc_ac:NDPCAC",
    "rnn-dpc": ".peaks.variants.rnn_dpc:RNNDPC",
    "dpc-knn": ".peaks.variants.dpc_knn:DPCKNN",
    "relative-dpc": ".peaks.variants.relative_dpc:RelativeDPC",
    "rdpc-dss": ".peaks.variants.rdpc_dss:RDPCDSS",
    "dpc-dbfn": ".peaks.variants.dpc_dbfn:DPCDBFN",
    "snn-dpc": ".peaks.variants.snn_dpc:SNNDPC",
    "dgdpc": ".peaks.variants.dgdpc:DGDPC",
    "lgd": ".peaks.variants.lgd:LGD",
    "fuzzy-cfsfdp": ".peaks.variants.fuzzy_cfsfdp:FuzzyCFSFDP",
    "dlore-dpc": ".peaks.variants.dlore_dpc:DLOREDPC",
    "ppc": ".peaks.variants.ppc:PPC",
    "dadc": ".peaks.variants.dadc:DADC",
    "fastdpeak": ".peaks.variants.fastdpeak:FastDPeak",
    "dgb": ".peaks.variants.dgb:DGB",
    "fastdp": ".peaks.variants.fastdp:FastDP",
    "dpa": ".peaks.variants.dpa:DPA",
    "tomato": ".peaks.variants.tomato:ToMATo",
}
METHODS = MAIN_METHODS | CATEGORICAL_METHODS | STREAM_METHODS | VARIANTS


def locate(place: str) -> Any:
    """Import what "module:name" names."""
    module, name = place.split(":")
    return getattr(importlib.import_module(module, "peakwise"), name)


def method_class(name: str) -> Any:
    return locate(METHODS[name])


def methods() -> dict[str, Any]:
    """Each method's name, as the command line takes it, and its estimator class."""
    return {name: method_class(name) for name in METHODS}
