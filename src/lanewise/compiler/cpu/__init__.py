"""Code generation for CPUs. Only `code` may be imported where LLVM must stay unloaded."""
