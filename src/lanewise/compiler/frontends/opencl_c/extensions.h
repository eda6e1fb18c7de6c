// Built-in functions that clang does not declare. Only programs that may use them include this.
#pragma clang system_header
#define __SHARED __attribute__((overloadable, convergent))

// cl_intel_subgroups
#define __SHUFFLES(T)                                   \
    __SHARED T intel_sub_group_shuffle(T, uint);        \
    __SHARED T intel_sub_group_shuffle_xor(T, uint);    \
    __SHARED T intel_sub_group_shuffle_down(T, T, uint); \
    __SHARED T intel_sub_group_shuffle_up(T, T, uint);
#define __WIDTHS(T) \
    __SHUFFLES(T) __SHUFFLES(T##2) __SHUFFLES(T##3) __SHUFFLES(T##4) __SHUFFLES(T##8) __SHUFFLES(T##16)
__WIDTHS(int) __WIDTHS(uint) __WIDTHS(float)
__SHUFFLES(long) __SHUFFLES(ulong) __SHUFFLES(half) __SHUFFLES(double)

#ifdef __opencl_c_read_write_images
#define __READ_WRITE(...) __VA_ARGS__
#else
#define __READ_WRITE(...)
#endif
#define __BLOCKS(n)                                                                       \
    __SHARED uint##n intel_sub_group_block_read##n(const __global uint *);                \
    __SHARED uint##n intel_sub_group_block_read##n(__read_only image2d_t, int2);          \
    __SHARED void intel_sub_group_block_write##n(__global uint *, uint##n);               \
    __SHARED void intel_sub_group_block_write##n(__write_only image2d_t, int2, uint##n);  \
    __READ_WRITE(__SHARED uint##n intel_sub_group_block_read##n(__read_write image2d_t, int2); \
                 __SHARED void intel_sub_group_block_write##n(__read_write image2d_t, int2, uint##n);)
__BLOCKS() __BLOCKS(2) __BLOCKS(4) __BLOCKS(8)

#undef __BLOCKS
#undef __READ_WRITE
#undef __WIDTHS
#undef __SHUFFLES
#undef __SHARED
