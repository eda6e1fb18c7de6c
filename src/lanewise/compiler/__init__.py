NOT_INSTALLED = "this installation has no compiler: that needs the packages ziglang and llvmlite"

_found: list[bool] = []


def is_installed() -> bool:
    """False where lanewise only runs binaries that were compiled ahead of time."""
    if not _found:
        from importlib.util import find_spec

        _found.append(all(map(find_spec, ("ziglang", "llvmlite"))))
    return _found[0]
