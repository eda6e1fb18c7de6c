"""Code generation for GPUs. Only `nvptx` and `amdgpu` know a vendor."""
