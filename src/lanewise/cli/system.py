"""What the kernel says of the machine's adapters. `root` is `/`, or a folder that stands for it."""

from pathlib import Path
from typing import Annotated, NamedTuple

import typer

NVIDIA, AMD, INTEL = 0x10DE, 0x1002, 0x8086
MAKERS = {NVIDIA: "NVIDIA", AMD: "AMD", INTEL: "Intel"}
_DISPLAY, _ACCELERATOR = 0x03, 0x12  # Classes of PCI device.

Root = Annotated[
    Path,
    typer.Option(exists=True, file_okay=False, help="Read /dev, /etc, /proc and /sys from here."),
]


class Gpu(NamedTuple):
    folder: Path
    vendor: int
    driver: str  # The kernel's, if one has taken it.

    @property
    def address(self) -> str:
        return self.folder.name

    @property
    def name(self) -> str:
        product = read(self.folder / "product_name")
        return product or f"{MAKERS[self.vendor]} GPU {read(self.folder / 'device')[2:]}".strip()


def gpus(root: Path) -> list[Gpu]:
    found = []
    for folder in sorted(root.glob("sys/bus/pci/devices/*")):
        vendor, kind = number(folder / "vendor") or 0, (number(folder / "class") or 0) >> 16
        if vendor in MAKERS and (kind == _DISPLAY or (kind, vendor) == (_ACCELERATOR, AMD)):
            link = folder / "driver"
            found.append(Gpu(folder, vendor, link.readlink().name if link.is_symlink() else ""))
    return found


def read(file: Path) -> str:
    """Empty if it is absent, or if its driver refuses, as that of a sleeping GPU does."""
    try:
        return file.read_text(errors="replace").strip()
    except OSError:
        return ""


def number(file: Path) -> int | None:
    try:
        return int(read(file), 0)
    except ValueError:
        return None
