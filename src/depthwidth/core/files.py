"""Reading and writing files so that a failure loses nothing and explains itself."""

import contextlib
import os
import secrets
import stat
from pathlib import Path

from depthwidth.core.errors import InputError

PathLike = str | os.PathLike[str]


def write_atomically(path: PathLike, content: bytes | str) -> None:
    """Replace `path` with `content`, or leave it exactly as it was."""
    data = content.encode() if isinstance(content, str) else content
    destination = Path(os.path.realpath(path))
    draft = destination.parent / f".depthwidth-{secrets.token_hex(6)}.tmp"
    try:
        if destination.exists() and not destination.is_file():
            raise InputError(f"Cannot write {path}: it is not a regular file. Name a file.")
        with draft.open("xb") as stream:
            stream.write(data)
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
