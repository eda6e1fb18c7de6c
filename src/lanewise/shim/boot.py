"""The first Python that a native library runs. Its text is compiled into the library.

The interpreter may be one that has never heard of lanewise, so nothing of ours is imported until
it can be found.
"""

import os
import sys
from _thread import RLock
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder

OWN_PACKAGES = ("lanewise", "llvmlite", "unicorn", "ziglang")

# Each library runs its own copy of this text, and they take turns at importing.
_lock = vars(sys).setdefault("_lanewise_boot_lock", RLock())
_attached: list[object] = []


class OwnPackageFinder:
    """Lends another Python our packages, and none of the others that are installed beside them."""

    def __init__(self, folders: list[str]) -> None:
        self._folders = folders

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in OWN_PACKAGES:
            return None
        # The host's own copy comes first. A bare folder of that name, such as a clone, is none.
        return _importable(name) or PathFinder.find_spec(name, self._folders)


def _importable(name: str) -> ModuleSpec | None:
    spec = PathFinder.find_spec(name)
    return spec if spec and spec.origin else None


def site_folders(package: str, python: str) -> list[str]:
    """Where lanewise lies, then where the dependencies of a checkout or a `--user` install may."""
    library = os.path.join(os.path.dirname(os.path.dirname(python)), "lib")
    names = os.listdir(library) if python and os.path.isdir(library) else []
    sites = [f"{library}/{name}/site-packages" for name in names if name.startswith("python3")]
    return [os.path.dirname(package), *sites] if package else sites


def connect(
    package: bytes, python: bytes, version: str, module: str, dispatch: int, root: int
) -> object:
    """Import a front door and attach it, once however many threads ask."""
    with _lock:
        if not _attached:
            _import_lanewise(os.fsdecode(package), os.fsdecode(python), version)
            front_door = import_module(module)
            front_door.attach(dispatch, root)
            _attached.append(front_door)
        return _attached[0]


def _import_lanewise(package: str, python: str, version: str) -> None:
    foreign = "lanewise" not in sys.modules and not _importable("lanewise")
    sys.meta_path.insert(0, OwnPackageFinder(site_folders(package, python)))

    import lanewise
    from lanewise import built

    if lanewise.__version__ != version:
        raise ImportError(
            f"the library in {package} is version {version}, but this Python has lanewise "
            f"{lanewise.__version__}: `lanewise unregister` removes the former"
        )
    if foreign and python:
        built.python = python
