"""Installed by lanewise as `pyopencl.py`, and reached only if PyOpenCL is not installed beside it.

lanewise puts a file in `pyopencl/.libs`. Without this module, Python would import that bare folder
as an empty package, and programs for which PyOpenCL is optional would take it for the real one.
"""

import importlib.util
import os
import sys

_path = sys.path[:]
sys.path[:] = [entry for entry in _path if os.path.abspath(entry) != os.path.dirname(__file__)]
del sys.modules[__name__]
try:
    _found = importlib.util.find_spec(__name__)
finally:
    sys.path[:] = _path
if not (_found and _found.origin and _found.loader):
    raise ModuleNotFoundError(f"No module named {__name__!r}", name=__name__)
sys.modules[__name__] = importlib.util.module_from_spec(_found)
_found.loader.exec_module(sys.modules[__name__])
