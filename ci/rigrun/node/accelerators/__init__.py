"""One module for each vendor. Outside this package, the code knows none of them."""

from rigrun.node.accelerators import cuda, mlu, npu, rocm

ACCELERATORS = {"cuda": cuda.ACCELERATOR, "rocm": rocm.ACCELERATOR, "mlu": mlu.ACCELERATOR, "npu": npu.ACCELERATOR}
