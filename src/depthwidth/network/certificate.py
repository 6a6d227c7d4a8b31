"""The versioned envelope that a saved network carries in its metadata."""

import json
import math
from collections.abc import Mapping
from typing import Any

from depthwidth.core.errors import InputError

METADATA_KEY = "depthwidth.certificate"
FORMAT_VERSION = 1
MAX_CERTIFICATE_BYTES = 256 * 2**20


def make_certificate(
    kind: str, target: Mapping[str, Any], bound: float, proof: Mapping[str, Any], **claims: Any
) -> dict[str, Any]:
    """A claim that the error against `target` is at most `bound`, in the sense that `kind` names.

    `proof` holds hints for the checker of that kind, which trusts none of them.
    """
    return {
        "format": FORMAT_VERSION,
        "kind": kind,
        "target": dict(target),
        "bound": bound,
        **claims,
        "proof": dict(proof),
    }


def encode_certificate(certificate: Mapping[str, Any]) -> str:
    return json.dumps(certificate, separators=(",", ":"), allow_nan=False)


def decode_certificate(text: str) -> dict[str, Any]:
    """Read the envelope, and refuse one that is damaged or newer than this release."""
    if len(text) > MAX_CERTIFICATE_BYTES:
        raise _damaged(f"it is longer than the limit of {MAX_CERTIFICATE_BYTES // 2**20} MiB")
    try:
        certificate = json.loads(text, parse_constant=_finite, parse_float=_finite)
    except (ValueError, RecursionError) as error:
        raise _damaged("it is not valid JSON with finite numbers") from error
    if not isinstance(certificate, dict) or type(certificate.get("format")) is not int:
        raise _damaged("it names no format version")
    if certificate["format"] > FORMAT_VERSION:
        raise InputError(
            f"The certificate has format version {certificate['format']}, and this release reads "
            f"up to version {FORMAT_VERSION}. Upgrade depthwidth."
        )
    expected = {"kind": (str,), "target": (dict,), "bound": (int, float), "proof": (dict,)}
    for key, types in expected.items():
        if type(certificate.get(key)) not in types:
            raise _damaged(f"its {key!r} is missing or of the wrong type")
    if certificate["format"] < 1:
        raise _damaged("its format version is below 1")
    return certificate


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


def _damaged(reason: str) -> InputError:
    return InputError(f"The certificate is damaged: {reason}. Build the network again.")
