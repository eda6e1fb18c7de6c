"""Random kernels, checked against a reference that shares nothing with the compiler.

`kernels`, `statements` and `expressions` grow a `tree` from a seed, `source` spells it in OpenCL C
and `reference` evaluates it. The generator only aims at kernels with defined results: the reference
is the judge, and refuses races, overflow and the like. That also keeps `shrink` honest.
"""
