// System calls for AArch64 and RISC-V, which number them alike.
enum { WRITE = 64, EXIT = 93, MMAP = 222 };

static long call(long number, long a, long b, long c, long d, long e) {
#ifdef __riscv
#define REGISTER(n) __asm__("a" #n)
    register long n REGISTER(7) = number;
#define TRAP "ecall"
#else
#define REGISTER(n) __asm__("x" #n)
    register long n REGISTER(8) = number;
#define TRAP "svc 0"
#endif
    register long r0 REGISTER(0) = a, r1 REGISTER(1) = b, r2 REGISTER(2) = c;
    register long r3 REGISTER(3) = d, r4 REGISTER(4) = e, r5 REGISTER(5) = 0;
    __asm__ volatile(TRAP
                     : "+r"(r0)
                     : "r"(n), "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5)
                     : "memory");
    return r0;
}
