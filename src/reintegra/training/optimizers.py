"""Optimisers. Muon reaches a given loss in fewer images than Adam, which counts on a small machine."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised for each weight matrix (Jordan et al., 2024).

    PyTorch's own Muon takes no convolution kernels and always works in bfloat16, which most CPUs emulate slowly.
    Steps are scaled to Adam's size, so that one learning rate serves both.
    """

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__([{"params": list(parameters)}], {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 0.08)
                update = _orthogonalise(weight.grad.lerp(momentum, 0.92).flatten(1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update.view(weight.shape), alpha=0.2 * group["lr"] * max(update.shape) ** 0.5)


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Push every singular value towards 1 with quintic Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T.contiguous()
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


def adam(module: nn.Module, rate: float) -> list[torch.optim.Optimizer]:
    return [torch.optim.Adam(module.parameters(), rate)]


def adam_for_gans(module: nn.Module, rate: float) -> list[torch.optim.Optimizer]:
    return [torch.optim.Adam(module.parameters(), rate, betas=(0.5, 0.999))]


def muon(module: nn.Module, rate: float) -> list[torch.optim.Optimizer]:
    """Muon for the weight matrices; Adam for biases, norms, and layers with very few inputs or outputs."""
    matrices: list[Tensor] = []
    rest: list[Tensor] = []
    for weight in module.parameters():
        is_matrix = weight.ndim > 1 and min(weight.flatten(1).shape) >= 12
        (matrices if is_matrix else rest).append(weight)
    return [Muon(matrices, rate, weight_decay=0.05), torch.optim.Adam(rest, rate / 2, betas=(0.9, 0.99))]


OPTIMIZERS = {"adam": adam, "adam-gan": adam_for_gans, "muon": muon}
