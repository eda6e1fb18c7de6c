"""Files that change whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """The name of a draft to write, which takes the place of `file` unless the block fails.

    Programs that have the old file open keep it, and a link is replaced rather than followed.
    """
    draft = file.with_name(f".lanewise-{os.urandom(8).hex()}")
    try:
        yield draft
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
