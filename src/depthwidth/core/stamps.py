"""The two keys by which every stored file names its kind and its version."""

from collections.abc import Mapping
from typing import Any

from depthwidth.core.arguments import shown
from depthwidth.core.errors import InputError


def stamp(kind: str, version: int) -> dict[str, Any]:
    """The keys that open a stored file: {"schema": "depthwidth.sweep", "version": 2}."""
    return {"schema": f"depthwidth.{kind}", "version": version}


def stamped_version(data: Mapping[str, Any], kind: str, newest: int, source: object) -> int:
    """The version of a stored file, refused if it is of another kind or newer than `newest`.

    Files of version 1 may lack either key.
    """
    expected = stamp(kind, newest)["schema"]
    if (schema := data.get("schema", expected)) != expected:
        raise InputError(f"{source} is a {shown(schema)}, not a {kind}. Check the path.")
    version = data.get("version", 1)
    if type(version) is not int or version < 1:
        raise InputError(f"{source} is damaged: its version is {shown(version)}. Make it again.")
    if version > newest:
        raise InputError(
            f"{source} has format version {shown(version)}, and this release reads up to version "
            f"{newest}. Upgrade depthwidth."
        )
    return version
