"""Writes the code of a gang as LLVM text, from the code of one work-item and its shapes."""
