/* The host's threads: their Python thread states, their floating-point state, and fork. */

/* A thread state costs 6 us to make, so each thread keeps its own. A thread that ends must not
 * wait for the GIL, as whoever joins it may hold that: the next new thread clears up after it. */
struct kept_state {
    void *state;
    struct kept_state *next;
};

static pthread_key_t kept_state_key;
static struct kept_state *_Atomic orphans;

static void orphan_state(void *data) {
    struct kept_state *kept = data;
    kept->next = orphans;
    while (!atomic_compare_exchange_weak(&orphans, &kept->next, kept)) continue;
}

static void delete_orphans(void) {
    struct kept_state *first = atomic_exchange(&orphans, NULL);
    if (!first) return;
    int gil = py.PyGILState_Ensure();
    for (struct kept_state *kept = first; kept; kept = kept->next) py.PyThreadState_Clear(kept->state);
    py.PyGILState_Release(gil);
    /* From 3.12, deleting a state unbinds the caller's, so this is done while it has none. */
    for (struct kept_state *kept = first, *next; kept; kept = next) {
        next = kept->next;
        py.PyThreadState_Delete(kept->state);
        free(kept);
    }
}

static int take_gil(void) {
    if (py.PyGILState_GetThisThreadState()) return py.PyGILState_Ensure();
    delete_orphans();
    int gil = py.PyGILState_Ensure();
    struct kept_state *kept = malloc(sizeof *kept);
    if (kept) {
        py.PyGILState_Ensure(); /* Never released, so the state outlives this call. */
        kept->state = py.PyGILState_GetThisThreadState();
        pthread_setspecific(kept_state_key, kept);
    }
    return gil;
}

/* A C host forks without telling Python, perhaps while another thread has the GIL. */
static _Thread_local bool fork_holds_gil;
static _Thread_local int fork_gil;

static void before_fork(void) {
    fork_holds_gil = process.embedded && !py.PyGILState_Check();
    if (!fork_holds_gil) return;
    fork_gil = take_gil();
    py.PyOS_BeforeFork();
}

static void after_fork_in_parent(void) {
    if (!fork_holds_gil) return;
    py.PyOS_AfterFork_Parent();
    py.PyGILState_Release(fork_gil);
}

static void after_fork_in_child(void) {
    orphans = NULL; /* Python deletes the other threads' states itself. */
    if (!fork_holds_gil) return;
    py.PyOS_AfterFork_Child();
    py.PyGILState_Release(fork_gil);
}

static void watch_threads(void) {
    pthread_key_create(&kept_state_key, orphan_state);
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* The host's rounding mode and flush-to-zero would change Python's arithmetic, and its unmasked
 * traps would kill the process. It gets its own state back, exception flags included. */
struct float_state {
    uint64_t control, other;
};

#if defined(__x86_64__)
enum { DEFAULT_MXCSR = 0x1f80, MXCSR_FLAGS = 0x3f, DEFAULT_X87 = 0x37f };

static inline void set_x87(uint16_t control) { __asm__ volatile("fnclex; fldcw %0" ::"m"(control)); }

static inline struct float_state enter_default_float_state(void) {
    uint16_t x87;
    __asm__ volatile("fnstcw %0" : "=m"(x87));
    uint32_t mxcsr = __builtin_ia32_stmxcsr();
    if ((mxcsr & ~MXCSR_FLAGS) != DEFAULT_MXCSR) __builtin_ia32_ldmxcsr(DEFAULT_MXCSR);
    if (x87 != DEFAULT_X87) set_x87(DEFAULT_X87);
    return (struct float_state){mxcsr, x87};
}

static inline void restore_float_state(struct float_state host) {
    if (__builtin_ia32_stmxcsr() != host.control) __builtin_ia32_ldmxcsr(host.control);
    if (host.other != DEFAULT_X87) set_x87(host.other);
}
#elif defined(__aarch64__)
static inline struct float_state enter_default_float_state(void) {
    struct float_state host;
    __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(host.control), "=r"(host.other));
    if (host.control) __asm__ volatile("msr fpcr, xzr");
    return host;
}

static inline void restore_float_state(struct float_state host) {
    if (host.control) __asm__ volatile("msr fpcr, %0" ::"r"(host.control));
    __asm__ volatile("msr fpsr, %0" ::"r"(host.other));
}
#else
#error "lanewise supports x86-64 and AArch64"
#endif
