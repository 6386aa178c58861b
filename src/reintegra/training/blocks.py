"""Convolutional blocks shared by the default networks."""

from torch import Tensor, nn
from torch.nn import functional


def conv_norm(inputs: int, outputs: int, *, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, padding=dilation, dilation=dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Residual(nn.Module):
    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.body = conv_norm(width, width, dilation=dilation)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x)


class Up(nn.Module):
    """Doubles the resolution of deep features and adds them to shallow ones."""

    def __init__(self, inputs: int, outputs: int, dilations: tuple[int, ...] = (1,)) -> None:
        super().__init__()
        self.project = nn.Conv2d(inputs, 4 * outputs, 1)
        self.body = nn.Sequential(*(Residual(outputs, rate) for rate in dilations))

    def forward(self, deep: Tensor, shallow: Tensor) -> Tensor:
        return self.body(functional.pixel_shuffle(self.project(deep), 2) + shallow)
