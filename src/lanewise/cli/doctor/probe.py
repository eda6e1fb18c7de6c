"""The doctor's child process: it loads what may crash or hang, and reports each step as JSON."""

import ctypes
import json
import os
import resource
import sys
from array import array
from collections.abc import Iterator
from contextlib import suppress
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int32, c_size_t, c_uint32, c_void_p
from typing import Any

from lanewise.api.opencl import constants as cl
from lanewise.api.opencl.entry_points import LIBRARY
from lanewise.cli.client import Client, OpenCLError, Session

Step = dict[str, Any]

_PLATFORM_NAME, _PLATFORM_EXTENSIONS = 0x0902, 0x0904
_LOADER_VERSION, _LOADER_NAME = 2, 3
_KERNEL = "kernel void squares(global int *x) { int i = get_global_id(0); x[i] = x[i] * i + 1; }"
_ITEMS = 256


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with os.fdopen(os.dup(1), "w") as report:
        os.dup2(2, 1)  # Drivers print.
        task, arguments = json.load(sys.stdin)
        for step in globals()[task](**arguments):
            print(json.dumps(step), file=report, flush=True)


def vendors(libraries: list[str], preload: list[str], run: bool) -> Iterator[Step]:
    """Use each library as a loader would, after a host has loaded `preload`."""
    for path in preload:
        with suppress(OSError):
            ctypes.CDLL(path, os.RTLD_GLOBAL | os.RTLD_LAZY)
    yield {"preloaded": True}
    devices = []
    for name in libraries:
        yield {"doing": "as it is loaded"}
        try:
            library = ctypes.CDLL(name)
        except (OSError, UnicodeError) as error:
            yield {"unloadable": str(error)}
            continue
        yield {"doing": "when asked for its platforms"}
        if not (lister := _extension(library, "clIcdGetPlatformIDsKHR")):
            yield {"no_icd": "it has no clIcdGetPlatformIDsKHR"}
            continue
        for platform in _platforms(CFUNCTYPE(c_int32, c_uint32, c_void_p, c_void_p)(lister)):
            client = Client(_DispatchTable(platform))
            try:
                offered = client.text("clGetPlatformInfo", platform, _PLATFORM_EXTENSIONS)
                if "cl_khr_icd" not in offered.split():
                    yield {"no_icd": "its platform lacks the extension cl_khr_icd"}
                    continue
                yield {"platform": client.text("clGetPlatformInfo", platform, _PLATFORM_NAME)}
                yield {"doing": "when asked for its devices"}
                for device in client.devices(platform):
                    title = client.text("clGetDeviceInfo", device, cl.DEVICE_NAME).strip()
                    devices.append((client, device, title))
                    yield {"device": title}
            except OpenCLError as error:
                yield {"refusal": error.failure}
    for client, device, title in devices if run else ():
        yield {"doing": f"as it builds or runs a kernel on {title}"}
        yield {"kernel": [title, *_run_kernel(client, device)]}
    yield {"doing": "as the process exits"}


def lanewise(**arguments: Any) -> Iterator[Step]:
    from lanewise.devices.discovery import survey

    yield from vendors(**arguments)
    yield {"left_out": survey().left_out}


def loader(name: str) -> Iterator[Step]:
    """The platforms that a program gets from it."""
    try:
        library = ctypes.CDLL(name)
        lister = library.clGetPlatformIDs
    except (OSError, AttributeError, UnicodeError) as error:
        yield {"unloadable": str(error)}
        return
    for platform in _platforms(lister):
        with suppress(OpenCLError):
            yield {"platform": Client(library).text("clGetPlatformInfo", platform, _PLATFORM_NAME)}
    if address := _extension(library, "clGetICDLoaderInfoOCLICD"):
        ask = CFUNCTYPE(c_int32, c_uint32, c_size_t, c_void_p, c_void_p)(address)
        for query in _LOADER_NAME, _LOADER_VERSION:
            if not ask(query, 255, text := ctypes.create_string_buffer(256), None):
                yield {"version": text.value.decode(errors="replace")}


def opens(name: str) -> Iterator[Step]:
    try:
        ctypes.CDLL(name)
    except (OSError, UnicodeError) as error:
        yield {"unloadable": str(error)}


def device_files(paths: list[str]) -> Iterator[Step]:
    for path in paths:
        try:
            os.close(os.open(path, os.O_RDWR))
        except OSError as error:
            yield {"refused": [path, error.errno]}


def cuda(name: str) -> Iterator[Step]:
    try:
        yield {"status": ctypes.CDLL(name).cuInit(0)}
    except (OSError, AttributeError) as error:
        yield {"unloadable": str(error)}


class _DispatchTable:
    """The functions of a platform, to whose table its handle leads."""

    def __init__(self, platform: int) -> None:
        self._table = POINTER(c_void_p).from_address(platform)

    def __getattr__(self, name: str) -> object:
        index = [entry.name for entry in LIBRARY.entries].index(name)
        return CFUNCTYPE(c_int32)(self._table[index] or 0)


def _extension(library: ctypes.CDLL, name: str) -> int | None:
    if not (find := getattr(library, "clGetExtensionFunctionAddress", None)):
        return None
    find.argtypes, find.restype = [c_char_p], c_void_p
    address: int | None = find(name.encode())
    return address


def _platforms(lister: Any) -> list[int]:
    count = c_uint32()
    if lister(0, None, byref(count)) or not count.value:
        return []
    platforms = (c_void_p * count.value)()
    return [] if lister(count.value, platforms, None) else [*filter(None, platforms)]


def _run_kernel(client: Client, device: int) -> tuple[str, str]:
    """How it went, and any details."""
    values = array("i", range(_ITEMS))
    try:
        if not any(client.info("clGetDeviceInfo", device, cl.DEVICE_COMPILER_AVAILABLE)):
            return "untested", ""
        session = Session(client, device, _KERNEL)
        buffer = session.buffer(values)
        session.run(session.kernel("squares", buffer), [_ITEMS])
        session.read(buffer, values)
    except OpenCLError as error:
        return "failed", f"{error.failure}\n{error.log}".strip()
    is_right = list(values) == [index * index + 1 for index in range(_ITEMS)]
    return ("right", "") if is_right else ("failed", "it gave a wrong result")
