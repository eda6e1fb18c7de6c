"""Source languages in, machine code out. Importing this package loads neither clang nor LLVM."""
