"""The files by which Vulkan's loader finds the driver."""

import json
from pathlib import Path

from lanewise import built, whole_files
from lanewise.shim import relays

LIBRARY = Path(built.path("vulkan/liblanewise_vulkan.so"))
MANIFEST = LIBRARY.with_name("lanewise_icd.json")

_REPLACING = "VK_DRIVER_FILES", "VK_ICD_FILENAMES"  # The second is the older name.


def write_manifest(folder: Path) -> None:
    """It names the library beside it, since a wheel or a folder may be put anywhere."""
    driver = {"library_path": f"./{LIBRARY.name}", "api_version": "1.2.0"}
    text = json.dumps({"file_format_version": "1.0.0", "ICD": driver}, indent=4)
    with whole_files.replacing(folder / MANIFEST.name) as draft:
        draft.write_text(text + "\n")


def write(folder: Path) -> None:
    """Write the driver and its manifest in `folder`/vulkan. Raises OSError."""
    (drivers := folder / "vulkan").mkdir(parents=True, exist_ok=True)
    relays.write(drivers, LIBRARY)
    write_manifest(drivers)


def make_found(environment: dict[str, str], alone: bool) -> None:
    """Add the driver to those that a program would find with these variables, or hide them."""
    # Once a variable replaces the system's drivers, the loader ignores the one that adds to them.
    replacing = [name for name in _REPLACING if alone or environment.get(name)]
    for name in replacing or ["VK_ADD_DRIVER_FILES"]:
        listed = [] if alone else environment.get(name, "").split(":")
        others = [file for file in listed if file and Path(file).name != MANIFEST.name]
        environment[name] = ":".join([*others, str(MANIFEST)])
