"""Long runs of the OpenCL API. From `tests/`: `python -m soak --help`."""
