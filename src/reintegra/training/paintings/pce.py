"""Pixel Context Encoders (van Noord and Postma, 2018), as published.

The paper leaves three things open. Here lost pixels are shown to the generator as mid-grey, the last
layer is linear, and the discriminator's first three layers have stride 2, as in pix2pix.
"""

from torch import Tensor, nn


def _conv(inputs: int, outputs: int, *, stride: int = 1, dilation: int = 1) -> nn.Conv2d:
    conv = nn.Conv2d(inputs, outputs, 3, stride, padding=dilation, dilation=dilation, bias=False)
    if dilation > 1:
        nn.init.dirac_(conv.weight)
    else:
        nn.init.xavier_uniform_(conv.weight)
    return conv


def _layer(conv: nn.Conv2d) -> nn.Sequential:
    return nn.Sequential(conv, nn.BatchNorm2d(conv.out_channels), nn.ELU())


class PixelContextEncoder(nn.Module):
    def __init__(self, filters: int = 128) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            _layer(_conv(3, filters, stride=2)),
            _layer(_conv(filters, filters, stride=2)),
            *(_layer(_conv(filters, filters, dilation=rate)) for rate in (2, 4, 8, 16)),
        )
        self.decoder = nn.Sequential(
            _layer(_conv(filters, filters)),
            nn.Upsample(scale_factor=2),
            _layer(_conv(filters, filters)),
            nn.Upsample(scale_factor=2),
            _conv(filters, 3),
        )

    def forward(self, image: Tensor, lost: Tensor) -> Tensor:
        """`image` is (B, 3, H, W) in 0..1 and `lost` is (B, 1, H, W); H and W are multiples of 4."""
        return self.decoder(self.encoder((2 * image - 1) * (1 - lost))) / 2 + 0.5


class PatchGAN(nn.Sequential):
    """Gives one real-or-fake logit for each patch of a (B, 3, H, W) image in -1..1."""

    def __init__(self) -> None:
        layers: list[nn.Module] = [_conv(3, 64, stride=2), nn.LeakyReLU(0.2)]
        for inputs, stride in ((64, 2), (128, 2), (256, 1)):
            layers += [
                _conv(inputs, 2 * inputs, stride=stride),
                nn.BatchNorm2d(2 * inputs),
                nn.LeakyReLU(0.2),
            ]
        super().__init__(*layers, _conv(512, 1))
