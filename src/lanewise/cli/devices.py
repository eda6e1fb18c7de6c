"""`lanewise devices`: what an OpenCL program is offered, and what is left out."""

import json
from typing import Annotated, NamedTuple

import typer

from lanewise.api.opencl import constants as cl
from lanewise.cli.client import Client, OpenCLError
from lanewise.cli.errors import fail
from lanewise.devices.discovery import survey

_TYPES = {
    cl.DEVICE_TYPE_CPU: "CPU",
    cl.DEVICE_TYPE_GPU: "GPU",
    cl.DEVICE_TYPE_ACCELERATOR: "ACCELERATOR",
    cl.DEVICE_TYPE_CUSTOM: "CUSTOM",
}


class Description(NamedTuple):
    name: str
    type: str
    version: str
    compute_units: int
    memory_bytes: int
    local_memory_bytes: int
    max_work_group_size: int
    extensions: list[str]


def describe(client: Client, device: int) -> Description:
    def text(query: int) -> str:
        return client.text("clGetDeviceInfo", device, query)

    def number(query: int) -> int:
        return int.from_bytes(client.info("clGetDeviceInfo", device, query), "little")

    return Description(
        name=text(cl.DEVICE_NAME),
        type=" ".join(name for bit, name in _TYPES.items() if number(cl.DEVICE_TYPE) & bit),
        version=text(cl.DEVICE_VERSION),
        compute_units=number(cl.DEVICE_MAX_COMPUTE_UNITS),
        memory_bytes=number(cl.DEVICE_GLOBAL_MEM_SIZE),
        local_memory_bytes=number(cl.DEVICE_LOCAL_MEM_SIZE),
        max_work_group_size=number(cl.DEVICE_MAX_WORK_GROUP_SIZE),
        extensions=text(cl.DEVICE_EXTENSIONS).split(),
    )


def devices(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with more detail.")] = False,
) -> None:
    """List lanewise's devices, and say why any is left out."""
    client = Client()
    try:
        found = [describe(client, device) for device in client.devices()]
    except OpenCLError as error:
        fail(str(error))
    left_out = survey().left_out
    if as_json:
        report = {"devices": [device._asdict() for device in found], "left_out": left_out}
        typer.echo(json.dumps(report, indent=2))
        return
    if found:
        _print_table(found)
    for name, reason in left_out.items():
        typer.echo(f"{name} is left out: {reason}")


def _print_table(found: list[Description]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table("Device", "Type", "Compute units", "Memory", box=None, pad_edge=False)
    for device in found:
        memory = f"{device.memory_bytes / 2**30:.1f} GiB"
        table.add_row(device.name, device.type, str(device.compute_units), memory)
    Console(markup=False).print(table)
