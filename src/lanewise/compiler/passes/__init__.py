"""The transformations that LLVM cannot do for us."""
