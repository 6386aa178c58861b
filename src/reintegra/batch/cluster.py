"""Running tasks on a Dask cluster. Only a client is started here: it listens on no port and serves no dashboard."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress

from distributed import Client, KilledWorker, as_completed
from distributed.comm import resolve_address

from reintegra.batch.local import Attempt, Outcomes
from reintegra.batch.tasks import Outcome, Task
from reintegra.errors import ReintegraError


@contextmanager
def connected(address: str) -> Iterator[Client]:
    if not address.strip():
        raise ReintegraError("scheduler: expected an address such as tcp://10.0.0.5:8786, not an empty one")
    try:
        resolve_address(address)  # a client given a malformed address takes a minute to give up
        client = Client(address, set_as_default=False, direct_to_workers=False)
    except (OSError, ValueError, TypeError) as error:
        raise ReintegraError(f"{address}: cannot connect to a Dask scheduler there ({error})") from error
    with client:
        yield client


def on_cluster(attempt: Attempt, tasks: Sequence[Task], client: Client) -> Outcomes:
    """Outcomes as they come. The scheduler gives a dead worker's tasks to the others."""
    address, pending = client.scheduler.address, {}
    try:
        _check_installed(client)
        pending = {client.submit(attempt, task, 1, pure=False): task for task in tasks}
        for future in as_completed(pending, loop=client.loop):
            task = pending.pop(future)
            try:
                outcome = future.result()
            except KilledWorker:
                outcome = Outcome("failed", f"{task.inputs['image']}: workers died on it, perhaps for lack of memory")
            future.release()
            yield task, outcome
    except (CancelledError, OSError) as error:
        raise ReintegraError(f"{address}: the scheduler was lost; give the command again to go on") from error
    finally:
        if pending and client.status == "running":
            with suppress(OSError):
                client.cancel(list(pending))


def _check_installed(client: Client) -> None:
    """A worker that cannot import a task dies of it, and the task would wait for another without a word."""

    def is_installed() -> bool:  # local, so that it is sent whole and needs nothing of ours
        from importlib.util import find_spec

        return bool(find_spec("reintegra") and find_spec("reintegra.batch"))

    if not client.nthreads():
        logging.getLogger(__name__).warning("%s: has no workers yet; waiting for them", client.scheduler.address)
        client.wait_for_workers(1)
    found = {client.scheduler.address: client.run_on_scheduler(is_installed)}
    for address, installed in (found | client.run(is_installed, on_error="ignore")).items():
        if not installed:
            raise ReintegraError(f"{address}: lacks Reintegra; install it for the scheduler and every worker")
