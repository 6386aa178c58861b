"""The default paintings network, a descendant of the Pixel Context Encoder.

It keeps the paper's idea of dilated context at reduced resolution. It differs in that it is told the
mask, corrects a smooth pre-fill instead of painting from nothing, does most of its work at 1/8 and 1/16
scale, and works relative to the surroundings' own colour and contrast, so a flat field stays flat.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from reintegra.training.blocks import Residual, Up, conv_norm


class ContextNetwork(nn.Module):
    def __init__(self, widths: tuple[int, int, int] = (40, 80, 128)) -> None:
        super().__init__()
        fine, middle, coarse = widths
        self.fine = nn.Sequential(nn.Conv2d(4, fine, 4, stride=4), Residual(fine), Residual(fine))
        self.middle = nn.Sequential(conv_norm(fine, middle, stride=2), Residual(middle), Residual(middle, 2))
        self.coarse = nn.Sequential(
            conv_norm(middle, coarse, stride=2), *(Residual(coarse, rate) for rate in (1, 2, 3, 1))
        )
        self.up_middle = Up(coarse, middle, (2, 1))
        self.up_fine = Up(middle, fine, (1, 1))
        self.head = nn.Conv2d(fine, 3 * 16, 3, padding=1)
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)

    def forward(self, image: Tensor, lost: Tensor) -> Tensor:
        """`image` is (B, 3, H, W) in 0..1, pre-filled; `lost` is (B, 1, H, W); H and W are multiples of 16."""
        centred = image - image.mean((2, 3), keepdim=True)
        contrast = centred.square().mean((1, 2, 3), keepdim=True).sqrt()
        fine = self.fine(torch.cat([centred / (contrast + 1e-4), 2 * lost], 1))
        middle = self.middle(fine)
        fine = self.up_fine(self.up_middle(self.coarse(middle), middle), fine)
        return image + 0.25 * contrast * functional.pixel_shuffle(self.head(fine), 4)
