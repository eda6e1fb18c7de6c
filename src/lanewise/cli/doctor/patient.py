"""What every part of the examination works from."""

from pathlib import Path
from typing import NamedTuple

from lanewise.cli.doctor.children import Children
from lanewise.cli.doctor.host import Host
from lanewise.cli.doctor.libraries import Linker


class Patient(NamedTuple):
    root: Path  # It stands for `/`.
    host: Host
    children: Children
    linker: Linker
    cache_problem: str  # Why drivers cannot write to the user's cache folder, if so.
    spare_cache: dict[str, str]  # The variables that give drivers a scratch folder instead.
