"""What the passes need to know of a target's vector instructions."""

from typing import NamedTuple


class Machine(NamedTuple):
    vector_bits: int
    registers: int
    gather_cycles: float  # For each lane.
    scatter_cycles: float
    masked_cycles: float  # What a mask adds to a vector's store.
    has_fma: bool
    has_masks: bool  # Masks have registers of their own, and are not vectors of integers.
    gathers_words: bool  # One instruction does, but none gathers bytes.
    permutations: dict[str, str]  # By integer vector type, an intrinsic that takes any indices.
    has_vectors: bool = True  # If not, `vector_bits` is the width of a scalar register.
