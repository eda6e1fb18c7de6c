"""The front end for Python functions. `translate` is its entry, and `language` what kernels call.

It reads bytecode, so needs no source. Calls are inlined, and what is constant is left to Python.
"""
