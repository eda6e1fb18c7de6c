// Shared by the library's sources. Each `.cl` file here is compiled alone as OpenCL C 3.0, with
// every extension on and contraction off, and optimised with everything inlined but COLD functions.
//
// A BUILTIN is found by its name and parameter types. Write it for scalars and generic pointers:
// the linker derives the vector overloads and those for named address spaces, unless you wrote
// them.
//   __relaxed_NAME   replaces NAME in programs that asked for relaxed maths.
//   __lane_NAME      is what each lane of a vector overload does, where the scalar NAME differs.
// A file may call built-ins that other files define. But once it declares one overload of a name,
// clang hides the standard ones, so it must declare every overload of that name that it calls.
//
// `__builtin_astype(image, constant T *)` is an image's descriptor, and
// `__builtin_astype(sampler, ulong)` a sampler's bits.
#pragma once

#define BUILTIN __attribute__((overloadable))
#define HELPER static inline __attribute__((overloadable, always_inline))
// Stays a scalar call, made only by the lanes that reach it. It must use no primitive, and its
// parameters and result must be scalars of at least 32 bits.
#define COLD static __attribute__((noinline))

#define PRIMITIVE __attribute__((const))
#define DIMENSIONS(name) PRIMITIVE ulong name##_0(void), name##_1(void), name##_2(void)
DIMENSIONS(__lw_global_id);
DIMENSIONS(__lw_local_id);
DIMENSIONS(__lw_group_id);
DIMENSIONS(__lw_global_size);
DIMENSIONS(__lw_local_size);
DIMENSIONS(__lw_enqueued_local_size);
DIMENSIONS(__lw_num_groups);
DIMENSIONS(__lw_global_offset);
PRIMITIVE uint __lw_work_dim(void), __lw_has_quick_subnormals(void);
PRIMITIVE local void *__lw_group_scratch(void);
PRIMITIVE global void *__lw_print_buffer(void);
PRIMITIVE int __lw_is_local(const void *), __lw_is_private(const void *);
PRIMITIVE uint __lw_max_sub_group_size(void), __lw_sub_group_id(void), __lw_sub_group_lane(void);
void __lw_barrier(void), __lw_sub_group_barrier(void);
ulong __lw_ballot(int);
uint __lw_shuffle_32(uint value, uint lane);
ulong __lw_shuffle_64(ulong value, uint lane);

// Apply a macro to each type, with the unsigned integer type of the same size.
#define EACH_SIGNED(F) F(char, uchar) F(short, ushort) F(int, uint) F(long, ulong)
#define EACH_UNSIGNED(F) F(uchar, uchar) F(ushort, ushort) F(uint, uint) F(ulong, ulong)
#define EACH_INTEGER(F) \
    EACH_SIGNED(F)      \
    EACH_UNSIGNED(F)
#define EACH_REAL(F) F(half, ushort) F(float, uint) F(double, ulong)
#define EACH_SCALAR(F) \
    EACH_INTEGER(F)    \
    EACH_REAL(F)

#define BITS(T) (8 * (int)sizeof(T))

HELPER ulong items_in_group(void) {
    return __lw_local_size_0() * __lw_local_size_1() * __lw_local_size_2();
}

HELPER ulong item_in_group(void) {
    ulong row = __lw_local_id_2() * __lw_local_size_1() + __lw_local_id_1();
    return row * __lw_local_size_0() + __lw_local_id_0();
}
