"""The front end for SPIR-V 1.0 to 1.6: `core`, and the environments `opencl` and `vulkan`."""
