"""A small model of the LLVM IR that kernels use. Its text is LLVM's."""
