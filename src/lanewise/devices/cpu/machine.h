/* What the pool needs of each processor. */
#include <stdint.h>

/* Call `entry` with the first four arguments, on a stack that ends where `arena` begins. So a
 * kernel has the stack that it needs, whichever thread runs it. AArch64 needs `isb` before it runs
 * code that another thread has loaded. */
__attribute__((visibility("hidden"))) void
call_below_arena(const void *payload, void *arena, uint64_t first, uint64_t last, void *entry);

#define DEFINE_CALL_BELOW_ARENA(body)                                                          \
    __asm__(".pushsection .text\n.p2align 4\n.globl call_below_arena\n"                        \
            ".hidden call_below_arena\n.type call_below_arena, %function\n"                    \
            "call_below_arena:\n.cfi_startproc\n" body ".cfi_endproc\n"                        \
            ".size call_below_arena, . - call_below_arena\n.popsection")

#if defined(__x86_64__)

DEFINE_CALL_BELOW_ARENA("push %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset %rbp, -16\n"
                        "mov %rsp, %rbp\n.cfi_def_cfa_register %rbp\n"
                        "mov %rsi, %rsp\ncall *%r8\n"
                        "leave\n.cfi_def_cfa %rsp, 8\nret\n");

enum { DEFAULT_FLOAT_STATE = 0x1f80, FLUSHING_FLOAT_STATE = 0x9fc0 };

static inline uint64_t float_state(void) { return __builtin_ia32_stmxcsr(); }
static inline void set_float_state(uint64_t state) { __builtin_ia32_ldmxcsr(state); }
static inline void relax(void) { __builtin_ia32_pause(); }
static inline void order_streaming_stores(void) { __builtin_ia32_sfence(); }

#elif defined(__aarch64__)

DEFINE_CALL_BELOW_ARENA("stp x29, x30, [sp, -16]!\nmov x29, sp\n"
                        ".cfi_def_cfa x29, 16\n.cfi_offset x29, -16\n.cfi_offset x30, -8\n"
                        "mov sp, x1\nisb\nblr x4\n"
                        "mov sp, x29\nldp x29, x30, [sp], 16\nret\n");

enum { DEFAULT_FLOAT_STATE = 0, FLUSHING_FLOAT_STATE = 1 << 24 };

static inline uint64_t float_state(void) { return __builtin_arm_rsr64("fpcr"); }
static inline void set_float_state(uint64_t state) { __builtin_arm_wsr64("fpcr", state); }
static inline void relax(void) { __builtin_arm_isb(15); }
static inline void order_streaming_stores(void) {}

#else
#error "lanewise runs on x86-64 and AArch64"
#endif
