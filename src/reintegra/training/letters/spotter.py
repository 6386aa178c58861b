"""The spotter: finds the letters of a page, touching and broken ones too, and the line that each stands on."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from reintegra.manuscripts.spotting import BROKEN, CENTRE, HEAT, LINE, NAMES, SPACED, UP
from reintegra.training.blocks import Residual, Up, conv_norm


class Spotter(nn.Module):
    def __init__(self, letters: int) -> None:
        super().__init__()
        self.fine = nn.Sequential(nn.Conv2d(2, 32, 4, 2, padding=1), nn.BatchNorm2d(32), nn.ReLU())
        self.middle = nn.Sequential(conv_norm(32, 64, stride=2), Residual(64))
        self.coarse = nn.Sequential(conv_norm(64, 96, stride=2), *(Residual(96, rate) for rate in (1, 1, 2)))
        self.up_middle, self.up_fine = Up(96, 64), Up(64, 32)
        self.head = nn.Conv2d(32, NAMES.start, 1)
        self.name = nn.ModuleList([nn.Conv2d(32, letters + 1, 1), nn.Conv2d(64, 4 * (letters + 1), 1)])

    def forward(self, page: Tensor) -> Tensor:
        """(B, 2, H, W) ink and loss give the channels of `manuscripts.spotting` at half the size."""
        fine = self.fine(page)
        middle = self.middle(fine)
        middle = self.up_middle(self.coarse(middle), middle)
        fine = self.up_fine(middle, fine)
        return torch.cat([self.head(fine), self.name[0](fine) + functional.pixel_shuffle(self.name[1](middle), 2)], 1)


def spotting_losses(
    output: Tensor, log_shares: Tensor, truth: Tensor, weights: Tensor, labels: Tensor, naming: Tensor
) -> dict[str, Tensor]:
    """`truth` and `weights` have a plane for each channel before the names; `naming` weighs the `labels`."""

    def mean(errors: Tensor, weight: Tensor) -> Tensor:
        return (errors * weight).sum() / (weight.sum() + 1)

    def distance(channels: slice) -> Tensor:
        return mean((output[:, channels] - truth[:, channels]).abs(), weights[:, channels])

    def surprise(channel: int) -> Tensor:
        errors = functional.binary_cross_entropy_with_logits(output[:, channel], truth[:, channel], reduction="none")
        return mean(errors, weights[:, channel])

    named = labels >= 0
    absent = log_shares * (log_shares < -20)
    logits = output[:, NAMES].permute(0, 2, 3, 1)[named] + absent
    return {
        "spotted": mean(functional.cross_entropy(logits, labels[named], reduction="none"), naming[named]),
        "centring": 25 * surprise(HEAT),
        "pointing": 3 * distance(CENTRE),
        "lining": distance(LINE) + 0.3 * distance(UP) + 0.4 * (surprise(SPACED) + surprise(BROKEN)),
    }
