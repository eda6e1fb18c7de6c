from runtime.support import Rig
from under_test import IS_GPU

from lanewise import runtime

MODES = ["never", "always"] + ["riscv"] * (not IS_GPU)


def rig_for(mode, monkeypatch):
    """With cold code, with hot code, or on the simulated accelerator."""
    monkeypatch.setenv("LANEWISE_SPECIALISE", mode.replace("riscv", "never"))
    if mode != "riscv":
        return Rig(runtime.survey().devices[0])
    from lanewise.devices.riscv.device import RiscvDevice

    return Rig(RiscvDevice())
