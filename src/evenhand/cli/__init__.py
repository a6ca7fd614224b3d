"""The `evenhand` command. It reads options, calls the library and prints.

Scripts take exit status 1 to mean "not satisfied", so no failure may end with it. That is why this
module imports next to nothing: whatever is loaded before `main` starts fails outside its guard.
"""

import atexit
import gc
import io
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import NoReturn

from evenhand.errors import EvenhandError

NOT_SATISFIED = 1
FAILED = 2
# What a shell reports for a program that a signal ended: 128 + SIGINT, and 128 + SIGPIPE.
INTERRUPTED = 130
PIPE_CLOSED = 141

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> NoReturn:
    try:
        status = _run()
        if sys.stdout:
            sys.stdout.flush()
    except BaseException as failure:  # A panic in a Rust library is no Exception.
        status = _report(failure)
    _drop_unwritable_output()
    sys.exit(status)


def _run() -> int:
    # Looking for garbage among the libraries' own objects took a fifth of a small audit.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label that the terminal's encoding lacks must not cost the whole result.
        sys.stdout.reconfigure(errors="backslashreplace")
    import typer

    from evenhand.cli.application import app

    try:
        app(prog_name="evenhand")
    except SystemExit as stop:
        # Typer and Rich exit with 1 on a closed pipe too. A command's own status is a typer.Exit.
        if stop.code == NOT_SATISFIED and not isinstance(stop.__context__, typer.Exit):
            raise stop.__context__ or stop from None
        if not isinstance(stop.code, int):
            raise
        return stop.code
    return 0


def _report(failure: BaseException) -> int:
    """Say in one message what went wrong, and give the exit status."""
    # Libraries wrap these two: Ctrl-C while an extension loads arrives as an ImportError.
    for cause in _chain(failure):
        if isinstance(cause, KeyboardInterrupt):
            return INTERRUPTED
        if isinstance(cause, BrokenPipeError):
            return PIPE_CLOSED
    # The message itself may be unwritable, or interrupted. The status must not change for that.
    with suppress(BaseException):
        sys.stderr.write(f"evenhand: {_message(failure)}\n")
    return FAILED


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__context__


def _message(failure: BaseException) -> str:
    if isinstance(failure, EvenhandError):
        from evenhand.report.text import printable

        return printable(str(failure), keep_lines=True)
    if isinstance(failure, MemoryError):
        return "The work was not finished: this computer ran out of memory."
    if isinstance(failure, OSError) and failure.strerror:
        place = f" ({failure.filename!r})" if failure.filename else ""
        return f"The work was not finished: {failure.strerror.lower()}{place}."
    return (
        f"The work was not finished, for an unexpected reason: {failure!r:.300}. "
        "This is no verdict. Please report it, with the command that you ran."
    )


def _drop_unwritable_output() -> None:
    """Python would otherwise try again as it exits, print the error and change the status."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def __getattr__(name: str) -> object:
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from evenhand.cli.application import app

    return app
