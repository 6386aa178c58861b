"""Running tasks on a Dask cluster. Only a client is started here: it listens on no port and serves no dashboard."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager

from distributed import Client, KilledWorker, as_completed

from reintegra.batch.local import Attempt, Outcomes
from reintegra.batch.tasks import Outcome, Task
from reintegra.errors import ReintegraError


@contextmanager
def connected(address: str) -> Iterator[Client]:
    if not address.strip():
        raise ReintegraError("scheduler: expected an address such as tcp://10.0.0.5:8786, not an empty one")
    try:
        client = Client(address, set_as_default=False, direct_to_workers=False)
    except (OSError, ValueError, TypeError) as error:
        raise ReintegraError(f"{address}: cannot connect to a Dask scheduler there ({error})") from error
    with client:
        yield client


def on_cluster(attempt: Attempt, tasks: Sequence[Task], client: Client) -> Outcomes:
    """Outcomes as they come. The scheduler gives a dead worker's tasks to the others."""
    address = client.scheduler.address
    try:
        if not client.nthreads():
            logging.getLogger(__name__).warning("%s: has no workers yet; waiting for them", address)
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
    except (RuntimeError, ImportError, AttributeError) as error:  # `attempt` never raises, so it could not be loaded
        raise ReintegraError(
            f"{address}: cannot load the job; install this version of Reintegra on the scheduler and every worker"
        ) from error
