"""What a build of HSAIL can raise. Each message is a log for the author."""

from lanewise.compiler.program import CompileError


class SourceError(CompileError):
    """A module breaks a rule of the language. The message says where."""


class BrigError(CompileError):
    """The bytes are not BRIG 1.0, or are damaged."""


class ElfError(BrigError):
    """The ELF container around the BRIG is damaged."""


class MissingSectionError(BrigError):
    def __init__(self, section: str) -> None:
        super().__init__(f"error: the BRIG has no {section} section\n")
        self.section = section
        """One of "data", "code" and "operand"."""


class LinkError(CompileError):
    """A name is defined twice or nowhere, or the modules disagree about it."""


class UnsupportedError(CompileError):
    """A kernel is valid, but needs something that is refused, such as an image."""
