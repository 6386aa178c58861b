"""Batches for the training loop. Each depends only on the seed, the step and the process's rank."""

import itertools
import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from reintegra.threads import cores
from reintegra.training.course import Course
from reintegra.training.team import Team

MOST_LOADERS = 32


class _Batches(Dataset):
    def __init__(self, course: Course, seed: int, rank: int) -> None:
        self.course, self.seed, self.rank = course, seed, rank

    def __getitem__(self, step: int) -> tuple[np.ndarray, ...]:
        return self.course.batch(np.random.default_rng([self.seed, step, self.rank]))


def loaders(team: Team) -> int:
    """How many processes draw batches ahead. They are forked, since a course need not be fit to pickle."""
    if team.device.type == "cpu" or sys.platform != "linux":
        return 0
    return max(1, min(MOST_LOADERS, cores() // team.neighbours - 1))


def batches(course: Course, seed: int, first_step: int, team: Team) -> Iterator[list[Tensor]]:
    count = loaders(team)
    if count:
        cv2.setNumThreads(0)  # its pool of threads would not survive the fork
    loader = DataLoader(
        _Batches(course, seed, team.rank),
        None,
        sampler=itertools.count(first_step),
        num_workers=count,
        pin_memory=team.device.type == "cuda",
        worker_init_fn=_prepare_loader,
        multiprocessing_context="fork" if count else None,
    )
    return (on_device(batch, team.device) for batch in loader)


def on_device(batch: Iterable[Any], device: torch.device) -> list[Tensor]:
    return [torch.as_tensor(part).to(device, non_blocking=True) for part in batch]


def _prepare_loader(_: int) -> None:
    os.setpgrp()  # out of reach of Ctrl-C, so that the loop can finish its step and save
    sys.stderr = sys.__stderr__  # a progress bar's stand-in may have been forked with its lock held
