"""The processes that train one model together: one alone, or those that `torchrun` started."""

import atexit
import gc
import os
import warnings
from functools import cache
from typing import Any

import torch
from torch import Tensor, distributed, nn

from reintegra.training.joint_norm import join_batch_norms


class Team:
    """A process on its own. The leader alone keeps the clock, reads and writes the run's folder, and reports."""

    rank, size, neighbours = 0, 1, 1  # neighbours are the processes on this machine

    def __init__(self) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def joined(self, module: nn.Module) -> nn.Module:
        """The module to call for a step, so that its gradients are those of all the processes' batches together."""
        return module

    def sum(self, values: Tensor) -> Tensor:
        return values

    def leaders(self, value: Any) -> Any:
        """The value that the leader gave. The others wait for it."""
        return value


class _Launched(Team):
    def __init__(self) -> None:
        import torch.distributed.nn  # imported later, its default arguments would keep the group from being ended
        from accelerate import Accelerator, DistributedDataParallelKwargs

        # A course may leave weights unused. Allowing that also fixes the order in which gradients are summed, so
        # that a resumed run repeats an unbroken one. Buffers need no sending: all processes compute the same.
        options = DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)
        self._accelerator = Accelerator(
            cpu=not torch.cuda.is_available(), mixed_precision="no", kwargs_handlers=[options]
        )
        self.device = self._accelerator.device
        self.rank, self.size = self._accelerator.process_index, self._accelerator.num_processes
        self.neighbours = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        atexit.register(self._disband)

    def _disband(self) -> None:
        """The group's threads live as long as any joined module does, and can abort an interpreter that is closing."""
        self._accelerator.free_memory()
        gc.collect()
        self._accelerator.state.destroy_process_group()

    def joined(self, module: nn.Module) -> nn.Module:
        self._accelerator.free_memory()  # it would keep every earlier run's module
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "`broadcast_buffers` is deprecated")
            return self._accelerator.prepare_model(join_batch_norms(module, self.device), device_placement=False)

    def sum(self, values: Tensor) -> Tensor:
        return self._accelerator.reduce(values, "sum")

    def leaders(self, value: Any) -> Any:
        box = [value]
        distributed.broadcast_object_list(box)
        return box[0]


@cache
def team() -> Team:
    return _Launched() if "LOCAL_RANK" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1 else Team()
