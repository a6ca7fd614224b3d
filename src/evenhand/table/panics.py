"""Keep a panic in a reader written in Rust off the terminal. `reading` reports it instead."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

_STDERR = 2
_HOLDING = threading.Lock()


def is_panic(error: BaseException) -> bool:
    """Each Rust extension has a class of its own for this."""
    return type(error).__name__ == "PanicException"


@contextmanager
def panics_unprinted() -> Iterator[None]:
    """Hold back the process's standard error, and pass it on unless the block panics.

    Rust prints a panic there before Python can catch it.
    """
    with ExitStack() as stack:
        held = _hold(stack)
        try:
            yield
        except BaseException as error:
            if held and is_panic(error):
                held.truncate(0)
            raise


def _hold(stack: ExitStack) -> IO[bytes] | None:
    """None where another thread holds it already, or there is no standard error or disk."""
    if not _HOLDING.acquire(blocking=False):
        return None
    stack.callback(_HOLDING.release)
    try:
        real = stack.enter_context(os.fdopen(os.dup(_STDERR), "wb", buffering=0))
        held = stack.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
    except OSError:
        return None

    def release() -> None:
        os.dup2(real.fileno(), _STDERR)
        held.seek(0)
        if text := held.read():
            with suppress(OSError):
                real.write(text)

    stack.callback(release)
    os.dup2(held.fileno(), _STDERR)
    return held
