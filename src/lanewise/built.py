"""Where the artefacts are that `lanewise.build` makes, and the Python that they belong to.

liblanewise.so          the OpenCL driver that ICD loaders open
loader/libOpenCL.so.1   a stand-in for the loader, which offers lanewise alone
okra/libokra_x86_64.so  OKRA's C and Java functions; its name follows the machine's
okra/relay              a folder with the form of that library that `lanewise sdk` writes
vulkan                  a folder with the Vulkan driver and its manifest
pool.so                 `devices/cpu/pool.c`, a module of builtins (see `native/builtins.h`)
library                 a folder, filled by `lanewise.compiler.library.build.build`
"""

import os
import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from types import ModuleType

FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_built")

python = sys.executable
"""The interpreter of lanewise's own environment, for helper processes.

Read it as `built.python` when needed: the shim sets it where the host is some other Python.
"""


def path(name: str) -> str:
    """The absolute path of an artefact."""
    return os.path.join(FOLDER, name)


def module(name: str) -> ModuleType:
    """Load the module of builtins `name`.so. `path` of that file serves ctypes as well."""
    loader = ExtensionFileLoader(name, path(f"{name}.so"))
    return loader.create_module(ModuleSpec(name, loader, origin=loader.path))
