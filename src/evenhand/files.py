"""Reading small text files, and writing any file so that nothing is lost."""

import gzip
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from evenhand.errors import FileError, LimitError

PathLike = str | os.PathLike[str]

MAX_TEXT_CHARACTERS = 64_000_000

_OPEN_FILES = Path("/proc/self/fd")


def read_text(path: PathLike, most: int = MAX_TEXT_CHARACTERS) -> str:
    """Read a UTF-8 file of at most `most` characters, unpacking it if its name ends in .gz."""
    try:
        text: str = _read(path, most, "characters", mode="rt", encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise FileError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    return text


def read_bytes(path: PathLike, most: int) -> bytes:
    """The same for a file that declares its own encoding."""
    data: bytes = _read(path, most, "bytes", mode="rb")
    return data


def as_path(path: object) -> Path:
    """Only a name will do: `open` would take a number for a file that is open, and close it."""
    if not isinstance(path, str | os.PathLike):
        raise FileError(f"Expected the name of a file, not {type(path).__name__}.")
    return Path(path)


def expanded(path: PathLike) -> Path:
    """With a leading ~ as the home folder. `Path.expanduser` raises on a name such as ~$a.xlsx."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _read(path: PathLike, most: int, unit: str, **how: Any) -> Any:
    opener = gzip.open if str(path).lower().endswith(".gz") else open
    try:
        with opener(as_path(path), **how) as file:
            content = file.read(most + 1)
    except UnicodeDecodeError:
        raise
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise FileError(f"Cannot read {path}: {_cause(error)}.") from None
    if len(content) > most:
        raise LimitError(f"{path} is longer than the limit of {most:,} {unit}.")
    return content


def check_destination(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse a destination that is an input, lies in an input folder or cannot be created."""
    try:
        _check_destination(path, inputs)
    except (OSError, ValueError) as error:
        raise FileError(f"Cannot write {path}: {_cause(error)}.") from None


def _check_destination(path: PathLike, inputs: Iterable[PathLike]) -> None:
    target = as_path(path).resolve()
    for source in (Path(source).resolve() for source in inputs if os.path.exists(source)):  # noqa: PTH110
        if target.is_relative_to(source) or (target.exists() and target.samefile(source)):
            raise FileError(f"Writing {path} would change the input {source}. Choose another name.")
    if target.exists() and not target.is_file():
        raise FileError(f"Cannot write {path}: it is not an ordinary file. Give a file name.")
    if not target.parent.is_dir():
        raise FileError(f"Cannot write {path}: the folder {target.parent} does not exist.")


@contextmanager
def replacing(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block ends well."""
    check_destination(path, inputs)
    target = Path(path).resolve()
    scratch = target.with_name(f".{os.urandom(4).hex()}.{target.name[-50:]}")
    try:
        with _unnamed_until_whole(scratch) as path_to_write:
            if target.exists():
                # A private file must not become readable by being written again.
                path_to_write.chmod(target.stat().st_mode & 0o777 | 0o200)
            yield path_to_write
        scratch.replace(target)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {_cause(error)}.") from None
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def _unnamed_until_whole(path: Path) -> Iterator[Path]:
    """Yield a way to write a new file that is called `path` once the block ends well.

    On Linux the file has no name until then, so not even SIGKILL can leave part of it behind.
    """
    descriptor = None
    if sys.platform == "linux" and _OPEN_FILES.is_dir():
        with suppress(OSError):  # Not every file system has unnamed files.
            descriptor = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
    if descriptor is None:
        path.touch(exist_ok=False)
        yield path
        return
    try:
        yield _OPEN_FILES / str(descriptor)
        # Python follows the link to the file only when it is given a descriptor.
        os.link(_OPEN_FILES / str(descriptor), path, src_dir_fd=descriptor)
    finally:
        os.close(descriptor)


def write_text(path: PathLike, text: str, inputs: Iterable[PathLike] = ()) -> None:
    """Write UTF-8 text atomically, packing it if the name ends in .gz."""
    data = text.encode(errors="backslashreplace")
    with replacing(path, inputs) as scratch:
        packed = str(path).lower().endswith(".gz")
        scratch.write_bytes(gzip.compress(data, mtime=0) if packed else data)


def _cause(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).lower()
