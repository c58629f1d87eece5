"""What torch is doing with a call, which decides whether it may take a faster way."""

import torch
from torch import Tensor, nn


def is_traced() -> bool:
    return torch.compiler.is_compiling() or torch.jit.is_tracing()


def needs_gradient(module: nn.Module, given: Tensor) -> bool:
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in (given, *module.parameters()))
