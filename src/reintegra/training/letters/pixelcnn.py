"""PixelCNN++ in PyTorch: `letters.wiring`, run with convolutions."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from reintegra.letters.mixture import log_probability
from reintegra.letters.wiring import CONDITION, IMAGE, Layer, Link, Wiring, layers

ACTIVATIONS = {
    "none": lambda x: x,
    "elu": functional.elu,
    "concat-elu": lambda x: functional.elu(torch.cat([x, -x], 1)),
}


class PixelCNN(nn.Module):
    """Link `i` of a layer has the kernel `kernels["{layer}_{i}"]`, (outputs, inputs, rows, columns)."""

    def __init__(self, wiring: Wiring) -> None:
        super().__init__()
        self.wiring, self.layers = wiring, layers(wiring)
        self.kernels, self.biases = nn.ParameterDict(), nn.ParameterDict()
        for layer in self.layers.values():
            outputs = layer.width * (2 if layer.residual else 1)
            for index, link in enumerate(layer.links):
                inputs = self.layers[link.source].width * (2 if link.activation == "concat-elu" else 1)
                kernel = torch.randn(outputs, inputs, *(last - first + 1 for first, last in (link.rows, link.columns)))
                gain = 0.3 if layer.residual or link.activation == "elu" else 1
                self.kernels[f"{layer.name}_{index}"] = kernel * gain / (len(layer.links) * kernel[0].numel()) ** 0.5
            if layer.links:
                self.biases[layer.name] = torch.zeros(outputs)
        with torch.no_grad():  # components start apart and fairly sharp
            _, means, log_scales = self.biases[next(reversed(self.layers))].chunk(3)
            means += torch.linspace(-1.2, 1.2, wiring.mixtures)
            log_scales -= 1.5

    def forward(self, pixels: Tensor, condition: Tensor | None = None) -> Tensor:
        """(B, H, W) pixels in -1..1 and a (B, C, H, W) condition give (B, H, W, 3 * mixtures) parameters."""
        values = {
            IMAGE: torch.stack([pixels, torch.ones_like(pixels)], 3).permute(0, 3, 1, 2),
            CONDITION: condition,
        }
        activated: dict[tuple[str, str], Tensor] = {}
        for layer in list(self.layers.values())[2:]:
            total = None
            for index, link in enumerate(layer.links):
                if (key := (link.source, link.activation)) not in activated:
                    activated[key] = ACTIVATIONS[link.activation](values[link.source])
                term = self._convolve(layer, index, link, activated[key])
                total = term if total is None else total + term
            values[layer.name] = values[layer.residual] + functional.glu(total, 1) if layer.residual else total  # type: ignore
        assert total is not None
        return total.permute(0, 2, 3, 1)

    def _convolve(self, layer: Layer, index: int, link: Link, x: Tensor) -> Tensor:
        kernel, bias = self.kernels[f"{layer.name}_{index}"], None if index else self.biases[layer.name]
        (top, bottom), (left, right) = link.rows, link.columns
        x = functional.dropout(x, self.wiring.dropout * link.dropout, self.training)
        step, (height, width) = layer.scale - self.layers[link.source].scale, x.shape[2:]
        if step < 0:
            large = functional.conv_transpose2d(x, kernel.transpose(0, 1).flip(2, 3), bias, stride=2)
            return large[..., bottom : bottom + 2 * height, right : right + 2 * width]
        if link.rows == link.columns == (0, 0):  # strided, its gradient corrupts memory on some CPUs (PyTorch 2.13)
            return functional.conv2d(x[..., :: 2**step, :: 2**step], kernel, bias)
        # Padding both sides in the convolution and trimming after it spares a copy.
        return functional.conv2d(x, kernel, bias, 2**step, (-top, -left))[..., : height >> step, : width >> step]

    def log_likelihood(self, pixels: Tensor, condition: Tensor | None = None) -> Tensor:
        """(B, H, W), in nats."""
        return log_probability(torch, self(pixels, condition).float(), pixels, self.wiring.levels)
