"""What Vulkan adds to SPIR-V: compute shaders, their descriptors and layouts, `GLSL.std.450`."""
