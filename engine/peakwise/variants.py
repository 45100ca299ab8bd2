"""The published density-peak methods, one estimator each. `peakwise.stages` has their parts."""

from .peaks.variants.adpc_knn import ADPCKNN
from .peaks.variants.dadc import DADC
from .peaks.variants.dgb import DGB
from .peaks.variants.dgdpc import DGDPC
from .peaks.variants.dlore_dpc import DLOREDPC
from .peaks.variants.dpa import DPA
from .peaks.variants.dpc import DPC
from .peaks.variants.dpc_ci import DPCCI
from .peaks.variants.dpc_dbfn import DPCDBFN
from .peaks.variants.dpc_gev import DPCGEV
from .peaks.variants.dpc_knn import DPCKNN
from .peaks.variants.entropy_dpc import EntropyDPC
from .peaks.variants.fastdp import FastDP
from .peaks.variants.fastdpeak import FastDPeak
from .peaks.variants.fuzzy_cfsfdp import FuzzyCFSFDP
from .peaks.variants.gap_dpc import GapDPC
from .peaks.variants.gini_dpc import GiniDPC
from .peaks.variants.lgd import LGD
from .peaks.variants.ndpc import NDPC
from .peaks.variants.ndpc_ac import NDPCAC
from .peaks.variants.ppc import PPC
from .peaks.variants.rdpc_dss import RDPCDSS
from .peaks.variants.relative_dpc import RelativeDPC
from .peaks.variants.rnn_dpc import RNNDPC
from .peaks.variants.snn_dpc import SNNDPC
from .peaks.variants.tomato import ToMATo
from .peaks.variants.woa_dpc import WOADPC

__all__ = [
    "ADPCKNN",
    "DADC",
    "DGB",
    "DGDPC",
    "DLOREDPC",
    "DPA",
    "DPC",
    "DPCCI",
    "DPCDBFN",
    "DPCGEV",
    "DPCKNN",
    "LGD",
    "NDPC",
    "NDPCAC",
    "PPC",
    "RDPCDSS",
    "RNNDPC",
    "SNNDPC",
    "WOADPC",
    "EntropyDPC",
    "FastDP",
    "FastDPeak",
    "FuzzyCFSFDP",
    "GapDPC",
    "GiniDPC",
    "RelativeDPC",
    "ToMATo",
]
