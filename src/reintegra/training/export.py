"""From a PyTorch network to a model file, and back."""

import logging
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from reintegra.errors import ReintegraError
from reintegra.models import Card, Model, save_model


@dataclass(frozen=True)
class Entry:
    """A method of a network to export: example arguments and, for each, the axes whose size may vary."""

    method: str
    example: tuple[Tensor, ...]
    varying: tuple[tuple[int, ...], ...]


class _Method(nn.Module):
    def __init__(self, network: nn.Module, method: str) -> None:
        super().__init__()
        self.network, self.method = network, method

    def forward(self, *inputs: Tensor) -> Any:
        return getattr(self.network, self.method)(*inputs)


def export(path: Path, network: nn.Module, entries: dict[str, Entry], card: Card) -> None:
    network = network.cpu().eval()
    weights = {name: value.numpy() for name, value in network.state_dict().items()}
    traced = {name: _trace(network, entry) for name, entry in entries.items()}
    card = replace(card, graphs={name: used for name, (_, used) in traced.items()})
    save_model(path, card, weights, {name: graph for name, (graph, _) in traced.items()})


def load_weights(network: nn.Module, model: Model, fresh: tuple[str, ...] = ()) -> None:
    """Weights whose names start with one of `fresh` are left as the network has them."""
    kept = {name: value for name, value in network.state_dict().items() if name.startswith(fresh)}
    try:
        network.load_state_dict({name: torch.tensor(value) for name, value in model.weights.items()} | kept)
    except RuntimeError as error:
        raise ReintegraError(f"{model.path}: its weights do not fit this recipe's network") from error


def _trace(network: nn.Module, entry: Entry) -> tuple[bytes, list[str]]:
    """The ONNX graph with its weights taken out, and their names."""
    shapes = tuple(dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for axes in entry.varying)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the torchvision operators it skips
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            _Method(network, entry.method).eval(),
            entry.example,
            dynamic_shapes=(shapes,),
            dynamo=True,
            optimize=False,  # folding would rename the weights; ONNX Runtime folds them at load
            verbose=False,
        )
    assert program is not None
    proto = program.model_proto
    graph = proto.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")  # stack traces, with the paths of the machine that trained it
    graph.ClearField("value_info")
    own = {f"network.{name}": name for name in network.state_dict()}
    for node in graph.node:
        node.input[:] = [own.get(name, name) for name in node.input]
    read = {name for node in graph.node for name in node.input}
    kept = [tensor for tensor in graph.initializer if own.get(tensor.name, tensor.name) in read]
    used = []
    for tensor in kept:
        if tensor.name in own:
            tensor.name = own[tensor.name]
            onnx.external_data_helper.set_external_data(tensor, "weights")
            tensor.ClearField("raw_data")
            used.append(tensor.name)
    graph.ClearField("initializer")
    graph.initializer.extend(kept)
    return proto.SerializeToString(), used
