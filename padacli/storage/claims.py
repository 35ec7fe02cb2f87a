"""Keeping two calls from writing different things to one output at the same time."""

import glob
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from padacli.errors import PadaError
from padacli.storage.files import unwritable


@contextmanager
def claiming(output: Path, folder: Path, shared_with: str | None = None) -> Iterator[None]:
    """Hold `output` against other calls, apart from those with the same `shared_with`, such as a run's shards.

    The claim is a locked file in `folder`, so it ends with its process, and an output that cannot
    be written shows before any work is done.
    """
    from filelock import FileLock, Timeout  # imports asyncio

    own = uuid.uuid4().hex
    prefix = ".claim" if folder == output else f".{output.name}.claim"
    kind = f"{prefix}-{shared_with or own}"
    path = folder / f"{kind}-{own}"
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    lock = FileLock(path, timeout=10)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        path.touch()
    except OSError as error:
        raise unwritable(output, error) from error
    try:
        with suppress(OSError, NotImplementedError):  # a file system without locks cannot guard, but still serves
            lock.acquire()
        for other in folder.glob(f"{glob.escape(prefix)}-*") if lock.is_locked else ():
            if other.name.startswith(kind):
                continue
            try:
                with FileLock(other, timeout=0):
                    pass
            except Timeout:
                raise PadaError(
                    f"{output}: another call is writing to it; wait for that, or name another output"
                ) from None
            other.unlink(missing_ok=True)  # its call was killed
        yield
    finally:
        lock.release()
        path.unlink(missing_ok=True)
        with suppress(OSError):
            for each in made:
                each.rmdir()
