"""Tells whether a cached build would include the same files today, without running clang."""

import os
from collections.abc import Sequence

from lanewise import cache
from lanewise.compiler.frontends.units import Files

# With these, a program depends on more than the files that it included.
_UNSTABLE = (b"__has_include", b"__has_embed", b"__DATE__", b"__TIME", b"#embed")


def snapshot(text: bytes, included: Sequence[str], folders: Sequence[str]) -> Files | None:
    """The state of each included file and of each path that could hide it; None if unstable.

    `text` is the source and its options. Relative paths stay so, and follow the working folder.
    """
    searched = {".", *folders, *(os.path.dirname(path) or "." for path in included)}
    paths = set(included)
    for path in included:
        for folder in searched:
            prefix = os.path.join(folder, "")
            if path.startswith(prefix):
                paths.update(os.path.join(other, path[len(prefix) :]) for other in searched)
    contents = {path: _read(path) for path in paths}
    texts = [text, *(contents[path] or b"" for path in included)]
    if any(word in text for text in texts for word in _UNSTABLE):
        return None
    return {path: cache.key(content) for path, content in contents.items()}


def unchanged(files: Files) -> bool:
    return all(cache.key(_read(path)) == digest for path, digest in files.items())


def _read(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return None
