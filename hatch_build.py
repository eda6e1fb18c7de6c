"""Builds the native libraries and the built-in library into the wheel."""

import os
import platform
import sys
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# PyOpenCL's bundled loader lies in `pyopencl/.libs` and reads the .icd files there. The dynamic
# linker replaces $ORIGIN with that folder, so the file is right wherever the wheel is installed.
PYOPENCL_ICD = "pyopencl/.libs/lanewise.icd"
DRIVER_FROM_PYOPENCL = "$ORIGIN/../../lanewise/_built/liblanewise.so"


class BuildArtefacts(BuildHookInterface):
    def initialize(self, version, build_data):
        sys.path.insert(0, os.path.join(self.root, "src"))
        from lanewise import build, built

        self._scratch = tempfile.TemporaryDirectory()
        icd, folder = Path(self._scratch.name, "lanewise.icd"), Path(self._scratch.name, "built")
        if version == "editable":
            build.refresh()
            build.record_python()
            icd.write_bytes(os.fsencode(built.path("liblanewise.so")) + b"\n")
        else:
            build.refresh(folder=folder)
            for file in folder.rglob("[!.]*"):
                if file.is_file():
                    name = f"lanewise/_built/{file.relative_to(folder)}"
                    build_data["force_include"][str(file)] = name
            icd.write_text(DRIVER_FROM_PYOPENCL + "\n")
        build_data["force_include"][str(icd)] = PYOPENCL_ICD
        stand_in = os.path.join(self.root, "tools", "pyopencl_absent.py")
        build_data["force_include"][stand_in] = "pyopencl.py"
        build_data["pure_python"] = False
        glibc = build.GLIBC.replace(".", "_")
        build_data["tag"] = f"cp311-abi3-manylinux_{glibc}_{platform.machine()}"

    def finalize(self, version, build_data, artifact_path):
        self._scratch.cleanup()
