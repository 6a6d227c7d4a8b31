"""The errors that users see. Each message gives the cause and the cure."""


class DepthwidthError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(DepthwidthError, ValueError):
    """The request cannot be served as given. The command exits with status 2."""


class UnreachableError(InputError):
    """The request is well formed, but no network that we can build meets it."""


class CheckFailed(DepthwidthError):
    """A certificate does not prove its claim. The command exits with status 1."""
