"""Reading and writing files so that a failure loses nothing and explains itself."""

import codecs
import contextlib
import io
import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path

from depthwidth.core.errors import InputError

PathLike = str | os.PathLike[str]

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8-sig": (codecs.BOM_UTF8,),
}
_TO_BE_WRITTEN: ContextVar[str | None] = ContextVar("to_be_written", default=None)


@contextlib.contextmanager
def sparing_inputs(output: PathLike | None, updates: PathLike | None = None) -> Iterator[None]:
    """In this block, refuse to read the file that will be written, unless it is `updates`."""
    written, updated = (os.path.realpath(one) if one else None for one in (output, updates))
    token = _TO_BE_WRITTEN.set(None if written == updated else written)
    try:
        yield
    finally:
        _TO_BE_WRITTEN.reset(token)


def write_atomically(path: PathLike, content: bytes | str | Iterable[bytes]) -> None:
    """Replace `path` with `content`, whole or in pieces, or leave it exactly as it was."""
    data = content.encode() if isinstance(content, str) else content
    destination = Path(os.path.realpath(path))
    draft = destination.parent / f".depthwidth-{secrets.token_hex(6)}.tmp"
    try:
        if destination.exists() and not destination.is_file():
            raise InputError(f"Cannot write {path}: it is not a regular file. Name a file.")
        with draft.open("xb") as stream:
            stream.writelines([data] if isinstance(data, bytes) else data)
            stream.flush()
            os.fsync(stream.fileno())
        if destination.exists():
            draft.chmod(stat.S_IMODE(destination.stat().st_mode))
        draft.replace(destination)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. "
            "Choose an existing, writable folder with free space."
        ) from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def make_folder(path: PathLike) -> Path:
    """Create an output folder, with its parents, unless it exists."""
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot create the folder {path}: {error.strerror}. Choose another output folder."
        ) from error
    return Path(path)


def read_limited(path: PathLike, limit: int) -> bytes:
    """The bytes of a file, refused if there are more than `limit`."""
    if (written := _TO_BE_WRITTEN.get()) and written == os.path.realpath(path):
        raise InputError(f"The output would replace the input {path}. Name another file.")
    try:
        with open(path, "rb") as stream:
            size = os.fstat(stream.fileno()).st_size
            # Pipes report no size, so they are read up to the limit instead.
            data = b"" if size > limit else stream.read(size + 1 if size else limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if max(size, len(data)) > limit:
        raise InputError(
            f"{path} is larger than the limit of {limit / 2**20:g} MiB. Use a smaller file."
        )
    return data


def as_text(data: bytes) -> io.TextIOWrapper:
    """A file's bytes as a stream of text, from UTF-8, UTF-16, UTF-32 or Windows-1252.

    Line ends stay as they are. Libraries that detect encodings guess from the letters, and
    misread short files of numbers, so this goes by the mark, the zero bytes and validity alone.
    """
    encoding = _encoding(data)
    if not encoding.startswith(("utf-16", "utf-32")):
        # Old DOS programs end a file with Ctrl-Z.
        data = data.removesuffix(b"\x1a")
    return io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace", newline="")


def _encoding(data: bytes) -> str:
    for encoding, marks in _MARKS.items():
        if data.startswith(marks):
            return encoding
    start = data[:200]
    for offset, encoding in ((1, "utf-16-le"), (0, "utf-16-be")):
        if 4 * start[offset::2].count(0) > len(start):
            return encoding
    for encoding in ("utf-8", "cp1252"):
        with contextlib.suppress(UnicodeDecodeError):
            data.decode(encoding)
            return encoding
    return "latin-1"
