"""The inputs that the driver gives to a kernel's code."""

from lanewise.compiler.ir.core import Value, named_input
from lanewise.compiler.passes.gang import Gang, Shape

# Inputs that differ between work-items. The driver gives their values for a gang's first.
POSITIONS = tuple(named_input("i64", f"%position{d}") for d in range(3))  # In the group's loops.
GLOBAL_IDS = tuple(named_input("i64", f"%global_id_{d}") for d in range(3))
RANK = named_input("i64", "%rank")  # The lane.
SEAT = named_input("i64", "%seat")  # The place in the gang.
PHASE = named_input("i64", "%phase")  # Where the gang starts in its block of frames.
ACTIVE = named_input("i1", "%active")  # Whether the lane holds a work-item; given as a vector.

FRAMES = named_input("ptr", "%frames")
SCRATCH = named_input("ptr", "%group_scratch")
PITCH = named_input("i64", "%pitch")  # Frames for each row of the group.


def input_shapes(gang: Gang) -> dict[Value, Shape]:
    shapes = {ids[d]: gang.id_shape(d) for ids in (POSITIONS, GLOBAL_IDS) for d in range(3)}
    shapes[RANK] = gang.shape(1, 0, 0)
    shapes[ACTIVE] = gang.shape(None, 0, 0)
    shapes[SEAT] = gang.shape(1, gang.lanes, gang.lanes * gang.wide)
    return shapes
