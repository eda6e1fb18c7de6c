"""How a front door describes its C interface. The package's docstring explains the kinds."""

from typing import NamedTuple


class Entry(NamedTuple):
    """One C function."""

    name: str
    arguments: str
    """A letter for each argument's kind."""
    result: str
    """`status`, `pointer` or `void`."""
    succeeds_after_exit: bool = False
    """Whether it reports success once the host's Python has shut down, as clean-up calls must."""


class Library(NamedTuple):
    """One native library."""

    module: str
    """The Python module that holds the functions."""
    entries: tuple[Entry, ...]
    unsupported: int
    """The status of an entry that has no Python function."""
    broken: int
    """The status when Python cannot be reached, or a call is interrupted."""
