"""A network's claim with its proof, and the JSON that a saved network carries in its metadata."""

import json
import math
from collections.abc import Mapping
from typing import Any, TypeVar

from depthwidth.core.errors import InputError
from depthwidth.core.frozen import FrozenDict
from depthwidth.core.stamps import stamp, stamped_version
from depthwidth.target import Target
from depthwidth.target.formula.stored import graph_to_json

METADATA_KEY = "depthwidth.certificate"
FORMAT_VERSION = 2
MAX_CERTIFICATE_BYTES = 256 * 2**20
REMAKE = "Run the command that made the file again: build, fit or inspect --certify."

_Field = TypeVar("_Field")


class Certificate(FrozenDict):
    """A claim that a network's error against `target` is at most `bound`. Only `check` proves it.

    It also reads as the stored JSON object, where each kind of claim keeps its other figures, as
    in `certificate["real_bound"]`. A property raises InputError if its field is damaged.
    """

    @property
    def version(self) -> int:
        # Version 1 has no stamp, and its readers know a newer file by "format" alone.
        stamped = {**self, "version": self._field("format", int)}
        version = stamped_version(stamped, "certificate", FORMAT_VERSION, "The certificate")
        if self.get("version", version) != version:
            stamped_version(self, "certificate", FORMAT_VERSION, "The certificate")
            raise _damaged("it names two versions")
        return version

    @property
    def kind(self) -> str:
        """In what sense the bound is meant: a row of `checker.kinds.KINDS`."""
        return self._field("kind", str)

    @property
    def target(self) -> Mapping[str, Any]:
        """The formulas, their domain and their constants, as `Target.from_json` reads them."""
        return self._field("target", dict)

    @property
    def bound(self) -> float:
        return self._field("bound", int if type(self.get("bound")) is int else float)

    @property
    def proof(self) -> Mapping[str, Any]:
        """Hints for the checker of this kind, which trusts none of them."""
        return self._field("proof", dict)

    def revised(self, **fields: Any) -> "Certificate":
        return Certificate({**self, **fields})

    def _field(self, key: str, kind: type[_Field]) -> _Field:
        if isinstance(value := self.get(key), bool) or not isinstance(value, kind):
            raise _damaged(f"its {key!r} is missing or of the wrong type")
        return value


def make_certificate(
    kind: str, target: Target, bound: float, proof: Mapping[str, Any], **figures: Any
) -> Certificate:
    """A certificate whose `proof` names the nodes of `target.formula`, which is stored with it."""
    head = {**stamp("certificate", FORMAT_VERSION), "format": FORMAT_VERSION, "kind": kind}
    claim = {"target": target.to_json(), "bound": bound, **figures}
    claim |= {"notes": list(target.notes)} if target.notes else {}
    return Certificate({**head, **claim, "graph": graph_to_json(target.formula), "proof": proof})


def encode_certificate(certificate: Certificate) -> str:
    return json.dumps(certificate, separators=(",", ":"), allow_nan=False)


def decode_certificate(text: str) -> Certificate:
    """The certificate in `text`, refused if it is damaged or newer than this release."""
    if len(text) > MAX_CERTIFICATE_BYTES:
        raise _damaged(f"it is longer than the limit of {MAX_CERTIFICATE_BYTES // 2**20} MiB")
    try:
        data = json.loads(text, parse_constant=_finite, parse_float=_finite)
        certificate = Certificate(data if isinstance(data, dict) else {})
    except (ValueError, RecursionError) as error:
        raise _damaged("it is not valid JSON with finite numbers") from error
    for field in ("version", "kind", "target", "bound", "proof"):
        getattr(certificate, field)
    return certificate


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


def _damaged(reason: str) -> InputError:
    return InputError(f"The certificate is damaged: {reason}. {REMAKE}")
