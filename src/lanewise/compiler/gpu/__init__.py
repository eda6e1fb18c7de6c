"""Code generation for GPUs. Only `nvptx` knows a vendor."""
