"""Work over many subjects: on cores or a cluster, with progress, and with one failure stopping no other."""

import logging
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import chdir, contextmanager, suppress
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Self, TypeVar

from padacli.errors import PadaError, UsageError, describe, first_line
from padacli.jobs.progress import Advance, ignore_progress, progress_bar

Item = TypeVar("Item")
Result = TypeVar("Result")

logger = logging.getLogger(__name__)

_WORTH_WORKERS = 8.0  # seconds of work left; starting a worker and its imports takes about three
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_advance: ContextVar[Advance] = ContextVar("advance", default=ignore_progress)
_one_job = threading.Lock()  # torch's random stream and the working folder belong to the whole process


@dataclass(frozen=True)
class Failure:
    name: str
    message: str


def report_progress(share: float) -> None:
    """From inside a job: another `share` of this item is done."""
    _advance.get()(share)


def granted_cores() -> int:
    """How many cores this process may use."""
    from joblib import cpu_count  # knows affinity and container quotas

    slurm = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return min(cpu_count(), int(slurm)) if slurm.isdecimal() and int(slurm) else cpu_count()


class Batch:
    """With the address of a Dask `scheduler`, its workers do the jobs. They must see the same files as the caller."""

    def __init__(self, jobs: int | None = None, threads: int = 1, scheduler: str | None = None) -> None:
        self.scheduler = scheduler
        self.threads = threads
        if scheduler:
            with _dask_client(scheduler) as client:
                self.jobs = max(1, len(client.nthreads()))
            return
        cores = granted_cores()
        self.threads = min(threads, cores)
        self.jobs = min(jobs or cores, cores // self.threads)
        if self.threads < threads or self.jobs < (jobs or 0):
            logger.warning(f"{cores} cores are granted: running {self.jobs} jobs of {self.threads} threads")

    def with_one_job(self) -> Self:
        """For work that shares one device."""
        single = copy(self)
        single.jobs = 1
        return single

    def map(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        title: str,
        name: Callable[[Item], str],
        slow: bool = False,
        size: Callable[[Item], int] = lambda item: 1,
    ) -> Iterator[tuple[Item, Result | Failure]]:
        """Results in the order of the items. Unless they are known to be `slow`, workers start once it pays."""
        if not items:
            return
        waiting = deque(items)
        durations: list[float] = []
        shares_cores = self.jobs > 1 and len(items) > 1 and not self.scheduler
        with progress_bar(title, sum(map(size, items)), across_processes=shares_cores) as advance:

            def attempt(item: Item, report: Advance) -> Callable[[], Result | Failure]:
                return partial(_attempt, partial(function, item), name(item), size(item), report)

            with limited_threads(self.threads):
                while waiting and not self.scheduler:
                    if shares_cores and len(waiting) > 1 and (slow or _pays(durations, len(waiting))):
                        break
                    item = waiting.popleft()
                    started = time.perf_counter()
                    result = attempt(item, advance)()
                    durations.append(time.perf_counter() - started)
                    yield item, result
            if waiting:
                calls = [attempt(item, ignore_progress if self.scheduler else advance) for item in waiting]
                for item, result in zip(waiting, self._in_workers(calls), strict=True):
                    advance(size(item) if self.scheduler else 0)
                    yield item, result

    def _in_workers(self, calls: list[Callable[[], Any]]) -> Iterator[Any]:
        jobs = [partial(_in_worker, call, Path.cwd(), self.threads) for call in calls]
        try:
            yield from _on_cluster(self.scheduler, jobs) if self.scheduler else self._on_cores(jobs)
        except BrokenExecutor:
            raise PadaError(
                "a worker was killed, most likely for memory; give each job more (fewer --jobs) and repeat to resume"
            ) from None

    def _on_cores(self, jobs: Sequence[Callable[[], Any]]) -> Iterator[Any]:
        from joblib import Parallel, delayed, parallel_config

        reader, _ = _lifeline()
        options = {"inner_max_num_threads": self.threads, "initializer": _end_with, "initargs": (reader,)}
        with parallel_config("loky", n_jobs=self.jobs, **options):
            yield from Parallel(return_as="generator", batch_size=1)(delayed(job)() for job in jobs)


def _on_cluster(address: str, jobs: Sequence[Callable[[], Any]]) -> Iterator[Any]:
    """joblib's Dask backend waits forever on a job that kills its workers, and bypasses a lone worker."""
    with _dask_client(address) as client:
        from distributed import KilledWorker

        futures = deque(client.submit(job, pure=False) for job in jobs)
        try:
            while futures:
                yield futures.popleft().result()
        except KilledWorker as error:
            raise BrokenExecutor from error


@contextmanager
def _dask_client(address: str) -> Iterator[Any]:
    try:
        from distributed import Client

        client = Client(address, timeout=10)
    except ImportError:
        raise PadaError("--scheduler needs Dask; run: pip install 'dask[distributed]'") from None
    except (OSError, ValueError) as error:
        raise PadaError(f"--scheduler {address}: no Dask scheduler answers there ({first_line(error)})") from None
    with client:
        yield client


def _pays(durations: list[float], waiting: int) -> bool:
    # The first item also pays for imports, so alone it counts only beyond what those could take.
    each = min(durations[-2:]) if len(durations) > 1 else sum(durations) - 3.0
    return each * waiting > _WORTH_WORKERS


@contextmanager
def limited_threads(threads: int) -> Iterator[None]:
    """Hold torch and the numerical libraries to this many threads, and give them back their own afterwards."""
    from threadpoolctl import threadpool_limits

    torch = sys.modules.get("torch")
    before = torch.get_num_threads() if torch else None
    variables = {name: os.environ.get(name) for name in _THREAD_VARIABLES}
    os.environ.update(dict.fromkeys(variables, str(threads)))  # for the libraries that are not loaded yet
    try:
        with threadpool_limits(threads):
            if torch:
                torch.set_num_threads(threads)
            yield
    finally:
        for name, value in variables.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})
        if "torch" in sys.modules:  # perhaps loaded meanwhile, with our limit for its default
            asked = os.environ.get("OMP_NUM_THREADS", "")
            sys.modules["torch"].set_num_threads(before or (asked.isdecimal() and int(asked)) or granted_cores())


@cache
def _lifeline() -> tuple[Any, Any]:
    """A pipe that nothing is written to. Every system closes its second end when this process ends."""
    from multiprocessing import Pipe

    return Pipe(duplex=False)


def _end_with(lifeline: Any) -> None:
    """A worker would otherwise carry on after its command is killed."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _in_worker(call: Callable[[], Any], folder: Path, threads: int) -> Any:
    with _one_job, chdir(folder), limited_threads(threads):
        return call()


def _attempt(call: Callable[[], Result], name: str, size: int, advance: Advance) -> Result | Failure:
    done = 0.0

    def advance_within(share: float) -> None:
        nonlocal done
        done += share
        advance(share * size)

    token = _advance.set(advance_within)
    try:
        return call()
    except UsageError:
        raise
    except Exception as error:
        return Failure(name, describe(error))
    finally:
        _advance.reset(token)
        advance((1 - done) * size)
