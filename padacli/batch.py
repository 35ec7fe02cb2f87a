"""Work over many subjects: on all granted cores, with progress, and with one failure stopping no other."""

import logging
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from padacli.errors import UsageError, describe
from padacli.progress import Advance, progress_bar

Item = TypeVar("Item")
Result = TypeVar("Result")

logger = logging.getLogger(__name__)

_WORTH_WORKERS = 8.0  # seconds of work left; starting a worker and its imports takes about three
_advance: ContextVar[Advance] = ContextVar("advance")


@dataclass(frozen=True)
class Failure:
    name: str
    message: str


def report_progress(share: float) -> None:
    """From inside a job: another `share` of this item is done."""
    _advance.get(lambda share: None)(share)


def granted_cores() -> int:
    from joblib import cpu_count  # knows affinity and container quotas

    slurm = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return min(cpu_count(), int(slurm)) if slurm.isdecimal() and int(slurm) else cpu_count()


class Batch:
    def __init__(self, jobs: int | None = None, threads: int = 1) -> None:
        cores = granted_cores()
        self.threads = min(threads, cores)
        self.jobs = min(jobs or cores, cores // self.threads)
        if self.threads < threads or self.jobs < (jobs or 0):
            logger.warning(f"{cores} cores are granted: running {self.jobs} jobs of {self.threads} threads")

    def map(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        title: str,
        name: Callable[[Item], str],
        slow: bool = False,
    ) -> Iterator[tuple[Item, Result | Failure]]:
        """Results in the order of the items. Unless they are known to be `slow`, workers start once it pays."""
        from joblib import Parallel, delayed, parallel_config

        if not items:
            return
        waiting = deque(items)
        may_share = self.jobs > 1 and len(items) > 1
        with progress_bar(title, len(items), across_processes=may_share) as advance, ExitStack() as stack:
            stack.enter_context(_limited_threads(self.threads))
            durations: list[float] = []
            while waiting and not (may_share and len(waiting) > 1 and (slow or _pays(durations, len(waiting)))):
                item, started = waiting.popleft(), time.perf_counter()
                result = _attempt(function, item, name(item), advance)
                durations.append(time.perf_counter() - started)
                yield item, result
            if waiting:
                with parallel_config("loky", inner_max_num_threads=self.threads):
                    results = Parallel(min(self.jobs, len(waiting)), return_as="generator")(
                        delayed(_attempt_from)(Path.cwd(), function, item, name(item), advance) for item in waiting
                    )
                yield from zip(waiting, results, strict=True)


def _pays(durations: list[float], waiting: int) -> bool:
    # The first item also pays for imports, so alone it counts only beyond what those could take.
    each = min(durations[-2:]) if len(durations) > 1 else sum(durations) - 3.0
    return each * waiting > _WORTH_WORKERS


def _limited_threads(threads: int) -> Any:
    from threadpoolctl import threadpool_limits

    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)
    return threadpool_limits(threads)


def _attempt_from(folder: Path, *arguments: Any) -> Any:
    os.chdir(folder)  # a worker outlives the call that started it
    return _attempt(*arguments)


def _attempt(function: Callable[[Item], Result], item: Item, name: str, advance: Advance) -> Result | Failure:
    done = 0.0

    def advance_within(share: float) -> None:
        nonlocal done
        done += share
        advance(share)

    token = _advance.set(advance_within)
    try:
        return function(item)
    except UsageError:
        raise
    except Exception as error:
        return Failure(name, describe(error))
    finally:
        _advance.reset(token)
        advance(1 - done)
