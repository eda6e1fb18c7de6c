"""A simulated RISC-V accelerator, written on the kit alone. docs/riscv.md describes it."""

from lanewise.devices.interface import Device


def devices() -> list[Device]:
    from lanewise.devices.riscv.device import RiscvDevice  # Only now, as it loads the simulator.

    return [RiscvDevice()]


devices.on_request = True  # type: ignore[attr-defined]
