"""lanewise: a compute-offload runtime and compiler."""

__version__ = "0.1.0"
