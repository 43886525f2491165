"""The names of packages that are built for an accelerator."""

import re

FRAMEWORKS = ("torch", "jax", "tensorflow", "paddlepaddle", "mindspore")
FOR_DEVICES = re.compile(rf"{'|'.join(FRAMEWORKS)}|triton|cupy.*|cuda-.*|torch-.*")
# Which of these torch needs depends on the platform and the build, and torch pins them itself.
TORCH_S_OWN = re.compile(r"nvidia-.*|cuda-(toolkit|bindings|pathfinder)|triton")
