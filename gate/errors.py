"""The two ways in which a command stops without findings."""


class UsageError(Exception):
    """Wrong arguments or an invalid gate.yaml: exit 2."""


class CannotCheck(Exception):
    """A needed tool, file or permission failed: the verdict is `unverified`."""
