"""The `.icd` files by which OpenCL loaders find vendors. Each holds the name of one library."""

import os
from collections.abc import Mapping
from pathlib import Path

from lanewise import built

SYSTEM_FOLDER = Path("/etc/OpenCL/vendors")
OUR_FILE = "lanewise.icd"
DRIVER = "liblanewise.so"


def write(file: Path, library: str) -> None:
    file.write_bytes(os.fsencode(library) + b"\n")
    file.chmod(0o644)


def our_library() -> str:
    return built.path(DRIVER)


def is_ours(library: str) -> bool:
    """Whether this is lanewise's driver, of this installation or another."""
    return os.path.basename(library) == DRIVER


def visible(environment: Mapping[str, str], program: Path) -> dict[str, str]:
    """The vendors that `program`'s loader would open: each library, and the name of its file."""
    folders = [SYSTEM_FOLDER]
    if (program.parent.parent / "conda-meta").is_dir():  # Conda's loader has a folder of its own.
        folders.insert(0, program.parent.parent / "etc/OpenCL/vendors")
    if default := environment.get("OPENCL_VENDOR_PATH"):
        folders = [Path(default)]

    # This variable names a folder, an `.icd` file (perhaps of the default folder) or a library.
    chosen = environment.get("OCL_ICD_VENDORS", "")
    if not chosen:
        files = [file for folder in folders for file in sorted(folder.glob("*.icd"))]
    elif os.path.isdir(chosen):
        files = sorted(Path(chosen).glob("*.icd"))
    elif chosen.endswith(".icd"):
        files = [*filter(None, [chosen_file(chosen, folders)])]
    else:
        return {chosen: "vendor.icd"}
    return {library: file.name for file in files if (library := library_in(file))}


def chosen_file(chosen: str, folders: list[Path]) -> Path | None:
    """The `.icd` file that a value of OCL_ICD_VENDORS names, if it does."""
    files = *(folder / chosen for folder in folders if "/" not in chosen), Path(chosen)
    return next(filter(os.path.exists, files), None) if chosen.endswith(".icd") else None


def library_in(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes().partition(b"\n")[0].strip())
    except OSError:  # Loaders skip such a file too.
        return ""
