"""The variables by which a vendor's image sets up its toolkit. They decide what is built, and which kernels run."""

from __future__ import annotations

import re
from typing import Iterable, Mapping

from rigrun.node.accelerators import ACCELERATORS
from rigrun.node.environment import select

_OF_ANY_VENDOR = (
    *("NCCL_*", "TORCH_NCCL_*", "TORCH_BLAS_*", "PYTORCH_*_CONF", "PYTORCH_TUNABLEOP_*", "NVTE_*", "TRITON_*"),
    *("XLA_*", "JAX_*", "MPI_HOME", "OPAL_PREFIX", "OMPI_MCA_*", "UCX_*", "UCC_*", "FI_*", "GLOO_*"),
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "CMAKE_PREFIX_PATH", "PKG_CONFIG_PATH"),
)
# rigrun chooses a job's devices itself.
_NEVER = re.compile(
    r"VISIBLE_DEVICES|(TOKENS?|SECRET\w*|KEYS?|CREDENTIALS?)(_|$)|(^|_)(PASS(W\w+|PHRASE)?|PWD|AUTH\w*|PAT)(_|$)",
    re.IGNORECASE,
)
_URL_WITH_PASSWORD = re.compile(r"://([^/\s]+@|\S*\?\S*=)")  # or with a query, which may hold one


def variables(env: Mapping[str, str], kinds: Iterable[str]) -> dict[str, str]:
    patterns = [*_OF_ANY_VENDOR, *(pattern for kind in kinds for pattern in ACCELERATORS[kind].toolkit_variables)]
    return {
        name: value
        for name, value in sorted(select(env, patterns).items())
        if not _NEVER.search(name) and not _URL_WITH_PASSWORD.search(value) and value.isprintable()
    }
