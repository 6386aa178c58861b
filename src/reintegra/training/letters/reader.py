"""The default letters model: see all the surviving ink, name the letter, then draw it.

The encoder is not causal. From its features and a letter, the sketcher gives the expected ink and a map of
features; a light PixelCNN++, conditioned on that map, gives the exact likelihood of the lost pixels.

Left to itself, so light a decoder loses the thread of a stroke across a wide loss. So the sketcher can also
be given a manner: a few normal variables, learnt as in a variational autoencoder, that settle the letter's
size, place and form. With one, its sketch is a sharp letter; with none, it is the mean of them all.
"""

from typing import Any

import torch
from torch import Tensor, nn

from reintegra.letters.default import MANNER
from reintegra.letters.frame import CHANNELS
from reintegra.letters.language import ORDER
from reintegra.letters.wiring import Wiring
from reintegra.training.blocks import Residual, Up, conv_norm
from reintegra.training.letters.pixelcnn import PixelCNN
from reintegra.training.letters.spotter import Spotter

SUMMARY = 192


class LetterModel(nn.Module):
    NAMING = ("name.", "embedding.", "spotter.name.", "ngrams", "temperature")  # what belongs to one alphabet
    temperature: Tensor
    ngrams: Tensor

    def __init__(self, letters: int, wiring: dict[str, Any]) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            [
                conv_norm(CHANNELS, 16),
                nn.Sequential(conv_norm(16, 48, stride=2), Residual(48)),
                nn.Sequential(conv_norm(48, 96, stride=2), Residual(96), Residual(96)),
                nn.Sequential(conv_norm(96, 128, stride=2), Residual(128)),
            ]
        )
        self.summary = nn.Sequential(nn.Flatten(), nn.Linear(128 * 16, SUMMARY), nn.LayerNorm(SUMMARY), nn.ReLU())
        self.name = nn.Linear(SUMMARY, letters + 1)  # the last class is "not writing, or not in this polarity"

        self.embedding = nn.Embedding(letters, 64)
        self.plan = nn.Sequential(nn.Linear(SUMMARY + 64, 192), nn.ReLU(), nn.Linear(192, 64 * 16))
        self.manner = nn.Sequential(nn.Linear(MANNER + 1, 96), nn.ReLU(), nn.Linear(96, 192))
        self.glance = nn.Sequential(
            conv_norm(2, 16, stride=2), conv_norm(16, 32, stride=2), conv_norm(32, 48, stride=2), nn.Flatten()
        )
        self.infer = nn.Sequential(nn.Linear(48 * 16 + SUMMARY + 64, 128), nn.ReLU(), nn.Linear(128, 2 * MANNER))
        self.narrow = nn.ModuleList([nn.Conv2d(48, 32, 1), nn.Conv2d(96, 64, 1)])
        self.ups = nn.ModuleList([Up(32, 16), Up(64, 32, (1, 1)), Up(64, 64, (1, 1))])
        self.expected = nn.Conv2d(16, 1, 1)
        self.decoder = PixelCNN(Wiring(**wiring))
        self.spotter = Spotter(letters)

        self.register_buffer("temperature", torch.ones(1))
        self.register_buffer("ngrams", torch.zeros((letters + 1,) * ORDER, dtype=torch.int16))

    def encode(self, planes: Tensor) -> list[Tensor]:
        """Features at 32, 16 and 8 cells a side, then a summary of the whole."""
        features = [planes]
        for stage in self.stages:
            features.append(stage(features[-1]))
        return [*features[1:4], self.summary(features[4])]

    def manner_of(self, truth: Tensor, lost: Tensor, summary: Tensor, letters: Tensor) -> tuple[Tensor, ...]:
        """The mean and log deviation of the manner in which the lost ink was written. Only training uses it."""
        seen = self.glance(torch.stack([truth * lost, lost], 1))
        return self.infer(torch.cat([seen, summary.detach(), self.embedding(letters)], 1)).chunk(2, 1)

    def sketch(self, features: list[Tensor], letters: Tensor, manners: Tensor) -> tuple[Tensor, Tensor]:
        """The expected ink's logits, (B, H, W), and the decoder's condition, (B, 16, H, W).

        Each row of `manners` is a manner followed by 1, or all zeros for none.
        """
        fine, middle, coarse, summary = features
        plan = self.plan[0](torch.cat([summary, self.embedding(letters)], 1)) + self.manner(manners)
        x = self.plan[2](self.plan[1](plan)).unflatten(1, (4, 4, 64)).permute(0, 3, 1, 2)
        x = self.ups[2](x, self.narrow[1](coarse))
        x = self.ups[0](self.ups[1](x, self.narrow[0](middle)), fine)
        logits = self.expected(x)
        return logits[:, 0], torch.cat([4 * logits.sigmoid().detach() - 2, 0.5 * x[:, 1:]], 1)

    def read(self, planes: Tensor) -> Tensor:
        return self.name(self.encode(planes)[-1]) / self.temperature

    def spot(self, page: Tensor) -> Tensor:
        return self.spotter(page)

    def draw(self, planes: Tensor, letters: Tensor, manners: Tensor) -> tuple[Tensor, Tensor]:
        """One crop, drawn as each of several letters."""
        features = [each.expand(letters.shape[0], *each.shape[1:]) for each in self.encode(planes)]
        logits, condition = self.sketch(features, letters, manners)
        return logits.sigmoid(), condition
