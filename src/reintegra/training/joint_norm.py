"""Batch norm over the batches of all processes. PyTorch's own works only on a GPU."""

from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.nn.modules.batchnorm import _BatchNorm


def join_batch_norms(module: nn.Module, device: torch.device) -> nn.Module:
    """Changes `module` in place. Its weights and their names stay as they are."""
    if device.type == "cuda":
        return nn.SyncBatchNorm.convert_sync_batchnorm(module)
    for layer in module.modules():
        if isinstance(layer, _BatchNorm):
            layer.__class__ = _JointBatchNorm
    return module


class _JointBatchNorm(_BatchNorm):
    def _check_input_dim(self, input: Tensor) -> None:
        """It stands in for a norm of any number of dimensions."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return super().forward(input)
        output, mean, variance = _Normalise.apply(input, self.weight, self.bias, self.eps)
        if self.running_mean is not None and self.running_var is not None and self.num_batches_tracked is not None:
            self.num_batches_tracked += 1
            share = 1 / int(self.num_batches_tracked) if self.momentum is None else self.momentum
            self.running_mean.lerp_(mean, share)
            self.running_var.lerp_(variance, share)
        return output


class _Normalise(torch.autograd.Function):
    """PyTorch's kernels for fixed statistics, with the joint ones put in, and their share of the gradient added.

    Processes may hold different numbers of pixels.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float) -> tuple[Tensor, ...]:
        """The output, and the joint mean and unbiased variance."""
        mean, variance = (each.double() for each in torch.batch_norm_update_stats(x.float(), None, None, 0))
        sums = torch.stack([torch.ones_like(mean), mean, variance + mean**2]) * (x.numel() // x.shape[1])
        distributed.all_reduce(sums)
        count, mean = float(sums[0, 0]), sums[1] / sums[0]
        mean, variance = mean.float(), (sums[2] / count - mean**2).clamp(min=0).float()
        ctx.save_for_backward(x, weight, mean, variance)
        ctx.count, ctx.eps = count, eps
        unbiased = variance * count / (count - 1)
        ctx.mark_non_differentiable(mean, unbiased)
        return nn.functional.batch_norm(x, mean, variance, weight, bias, eps=eps), mean, unbiased

    @staticmethod
    def backward(ctx: Any, gradient: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, mean, variance = ctx.saved_tensors
        gain = torch.ones_like(mean) if weight is None else weight
        direct, of_weight, of_bias = torch.ops.aten.native_batch_norm_backward(
            gradient, x, gain, mean, variance, None, None, False, ctx.eps, [True] * 3
        )
        means = torch.stack([of_weight, of_bias]) / ctx.count
        distributed.all_reduce(means)
        scale = gain * (variance + ctx.eps).rsqrt()
        direct -= nn.functional.batch_norm(x, mean, variance, scale * means[0], scale * means[1], eps=ctx.eps)
        return (direct, None, None, None) if weight is None else (direct, of_weight, of_bias, None)
