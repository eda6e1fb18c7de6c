"""The accelerator as its code sees it: the instruction set and the memory map."""

from lanewise.devices.kit import Backend, Target

HARTS = 4
EXIT = 0x0001_0000  # Kernels return to this address.
DMA_DOORBELL = 0x0200_0000  # Takes the 32-bit address of a request: the six arguments below.
SCRATCHPADS = range(0x1000_0000, 0x1000_0000 + HARTS * (256 << 10))
CODE = range(0x2000_0000, 0x3000_0000)
MEMORY = range(0x4000_0000, 0x8000_0000)

_START_DMA = f"""
%Request = type {{ptr, ptr, i64, i64, i64, i64}}

define void @lanewise_dma(ptr %to, ptr %from, i64 %size, i64 %count,
                          i64 %to_step, i64 %from_step) {{
  %request = alloca %Request
  %1 = insertvalue %Request poison, ptr %to, 0
  %2 = insertvalue %Request %1, ptr %from, 1
  %3 = insertvalue %Request %2, i64 %size, 2
  %4 = insertvalue %Request %3, i64 %count, 3
  %5 = insertvalue %Request %4, i64 %to_step, 4
  %6 = insertvalue %Request %5, i64 %from_step, 5
  store volatile %Request %6, ptr %request
  %address = ptrtoint ptr %request to i32
  store volatile i32 %address, ptr inttoptr (i64 {DMA_DOORBELL} to ptr)
  ret void
}}
"""

SCALAR = Target("riscv64-unknown-elf", "+m,+a,+f,+d,+c", _START_DMA)
VECTOR = Target(SCALAR.triple, f"{SCALAR.features},+v")  # The simulator cannot run this one.


def backend_for(name: str) -> Backend:
    """For `lanewise compile`."""
    return {"riscv64": SCALAR, "riscv64-v": VECTOR}[name].backend
