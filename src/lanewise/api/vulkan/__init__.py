"""A compute-only Vulkan 1.2 driver. `icd` is what the native library sees."""
