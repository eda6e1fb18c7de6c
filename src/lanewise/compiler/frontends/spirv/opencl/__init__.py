"""What OpenCL adds to SPIR-V: kernels, their built-in variables, images and `OpenCL.std`."""
