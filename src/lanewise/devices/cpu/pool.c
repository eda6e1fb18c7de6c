/* The CPU device's worker pool.
 *
 * Jobs run one after another, in the order of their tickets, each on all threads. Whoever finishes
 * a job starts the next, so a chain of launches never returns to Python.
 *
 * A pool of N threads has N seats, each with a share of every job. Workers hold all but seat 0,
 * which is for a host thread that waits. A stand-in takes it if none comes.
 *
 * The GIL orders everything that submits.
 */
#define _GNU_SOURCE
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "builtins.h"
#include "machine.h"
#include "transfer.h"

enum {
    SPIN_NS = 400000,         /* Outlasts a host's pause between launches. */
    YIELD_NS = 50000,         /* By then, the thread that we wait for may want our core. */
    TICK_NS = 1000000,        /* How often the stand-in looks for an absent host. */
    BUSY_HOST_TICKS = 20,     /* A host that keeps submitting keeps its core this long. */
    TINY_NS = 4000,           /* Handing over a shorter kernel gains nothing. */
    TINY_BYTES = 128 << 10,
    UNITS_PER_SEAT = 64,
    HEADER_WORDS = 16,        /* LAUNCH_HEADER. */
    PRINT_BUFFER_WORD = 13,
    LINE = 128,
};

typedef void Entry(const void *payload, void *arena, uint64_t first, uint64_t last);

/* What launches of one kernel on one grid have in common. Its twin is in dispatch.py. */
typedef struct Dispatch {
    struct Dispatch *_Atomic successor;
    _Atomic uint64_t busy_ns, runs, last_ns;
    Entry *entry;
    uint64_t groups, ordered, flush_denormals;
    char *arenas; /* One for each seat, then one for callers. Below each lies a stack. */
    uint64_t arena_stride;
    uint64_t header[HEADER_WORDS];
} Dispatch;

typedef struct Job {
    struct Job *next;
    uint64_t ticket;
    Dispatch *dispatch; /* Null for a transfer. */
    uint64_t groups, units;
    uint64_t *times;
    uint64_t payload[];
} Job;

/* A share is a range of a job's units. With its tag, no two jobs in a row have equal shares. */
typedef union {
    uint64_t word;
    struct {
        uint64_t front : 24, back : 24, ordered : 1, tag : 15;
    };
} Share;
enum { MAX_UNITS = (1 << 24) - 1 };

typedef struct Seat {
    _Alignas(LINE) _Atomic uint64_t share;
    struct Pool *pool;
} Seat;

typedef struct Pool {
    uint64_t threads;
    Job *oldest, *newest; /* Submitters free what has finished. */
    bool started, caller_running;
    _Atomic uint64_t submitted;

    _Alignas(LINE) _Atomic uint32_t epoch; /* Futex. Rises as each job begins. */
    _Atomic uint32_t width;                /* Seats that have a share. */
    Job *_Atomic current;
    _Atomic uint64_t completed;
    _Atomic bool closing;

    _Alignas(LINE) _Atomic uint64_t units_left, busy_ns;

    _Alignas(LINE) _Atomic uint64_t unfinished;
    _Atomic uint64_t wake_at;   /* The earliest ticket that a sleeping waiter wants. */
    _Atomic uint32_t progress;  /* Futex for waiters. */
    _Atomic uint32_t parked;    /* Futex for the stand-in. */
    _Atomic uint32_t sleepers, workers, references;
    _Atomic bool host_seat_taken;

    Seat seats[];
} Pool;

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

static void sleep_on(_Atomic uint32_t *word, uint32_t seen) {
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
}

static void wake(_Atomic uint32_t *word, int count) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, count, NULL, NULL, 0);
}

static uint64_t smaller(uint64_t a, uint64_t b) { return a < b ? a : b; }

/* Running jobs. */

static void run_kernel(const Dispatch *dispatch, const void *payload, uint64_t seat,
                       uint64_t first, uint64_t last) {
    char *arena = dispatch->arenas + seat * dispatch->arena_stride;
    uint64_t saved = float_state();
    set_float_state(dispatch->flush_denormals ? FLUSHING_FLOAT_STATE : DEFAULT_FLOAT_STATE);
    call_below_arena(payload, arena, first, last, dispatch->entry);
    set_float_state(saved);
}

static void record(Dispatch *dispatch, uint64_t busy_ns) {
    memory_order relaxed = memory_order_relaxed; /* Racing launches may lose a sample. */
    atomic_store_explicit(&dispatch->last_ns, busy_ns | 1, relaxed);
    atomic_store_explicit(&dispatch->busy_ns, dispatch->busy_ns + busy_ns, relaxed);
    atomic_store_explicit(&dispatch->runs, dispatch->runs + 1, relaxed);
}

static void begin(Pool *pool, Job *job) {
    bool ordered = false;
    if (job->dispatch) {
        while (job->dispatch->successor) job->dispatch = job->dispatch->successor;
        uint64_t print_buffer = job->payload[PRINT_BUFFER_WORD];
        memcpy(job->payload, job->dispatch->header, sizeof job->dispatch->header);
        job->payload[PRINT_BUFFER_WORD] = print_buffer;
        job->groups = job->dispatch->groups;
        ordered = job->dispatch->ordered;
    }
    if (job->times) job->times[0] = now();
    /* Once the last share is out, the job may finish and be freed at any moment. */
    uint64_t tag = job->ticket;
    uint64_t units = smaller(job->groups, ordered ? MAX_UNITS : pool->threads * UNITS_PER_SEAT);
    uint64_t width = ordered ? 1 : smaller(units, pool->threads);
    job->units = units;
    atomic_store_explicit(&pool->units_left, units, memory_order_relaxed);
    atomic_store_explicit(&pool->busy_ns, 0, memory_order_relaxed);
    atomic_store_explicit(&pool->current, job, memory_order_relaxed);
    atomic_store_explicit(&pool->width, width, memory_order_relaxed);
    for (uint64_t seat = width; seat--;) {
        Share share = {.front = units * seat / width, .back = units * (seat + 1) / width,
                       .ordered = ordered, .tag = tag};
        atomic_store_explicit(&pool->seats[seat].share, share.word, memory_order_release);
    }
    pool->epoch++;
    uint32_t sleepers = pool->sleepers;
    int64_t missing = (int64_t)smaller(units, pool->workers) - (pool->workers - sleepers);
    if (sleepers && missing > 0) wake(&pool->epoch, missing);
}

static void wake_waiters(Pool *pool) {
    pool->wake_at = UINT64_MAX;
    pool->progress++;
    wake(&pool->progress, INT_MAX);
}

static void finish(Pool *pool, Job *job) {
    uint64_t ticket = job->ticket;
    if (job->dispatch) record(job->dispatch, pool->busy_ns);
    if (job->times) job->times[1] = now();
    pool->completed = ticket;
    if (pool->unfinished-- > 1) begin(pool, job->next);
    if (ticket >= pool->wake_at) wake_waiters(pool);
}

/* Take some units of a job up to `limit`. Owners work from the front and thieves from the back,
 * so a seat runs the same groups on every launch, and finds their data in its cache. */
static uint64_t claim(Pool *pool, uint64_t seat, bool owner, uint64_t limit, uint64_t *first) {
    Share share = {pool->seats[seat].share};
    while (share.front < share.back && pool->completed < limit) {
        uint64_t count = share.ordered ? 1 : (share.back - share.front + 3) / 4;
        Share rest = share;
        if (owner || share.ordered) {
            *first = share.front;
            rest.front += count;
        } else {
            *first = rest.back -= count;
        }
        if (atomic_compare_exchange_weak(&pool->seats[seat].share, &share.word, rest.word))
            return count;
    }
    return 0;
}

static uint64_t first_group(const Job *job, uint64_t unit) {
    return unit * (job->groups / job->units) + smaller(unit, job->groups % job->units);
}

/* Run units from one share, and say whether there were any. A job cannot finish while units are
 * claimed and not counted, which is what makes `current` safe to read. */
static bool drain(Pool *pool, uint64_t seat, uint64_t from, uint64_t limit) {
    uint64_t unit, done = 0, count = claim(pool, from, from == seat, limit, &unit);
    if (!count) return false;
    Job *job = pool->current;
    uint64_t start = now();
    do {
        uint64_t first = first_group(job, unit), last = first_group(job, unit + count);
        if (job->dispatch)
            run_kernel(job->dispatch, job->payload, seat, first, last);
        else
            run_transfer((const Transfer *)job->payload, first, last);
        done += count;
    } while ((count = claim(pool, from, from == seat, limit, &unit)));
    pool->busy_ns += now() - start;
    if (atomic_fetch_sub(&pool->units_left, done) == done) finish(pool, job);
    return true;
}

static bool work(Pool *pool, uint64_t seat, uint64_t limit) {
    if (drain(pool, seat, seat, limit)) return true;
    uint64_t width = pool->width;
    for (uint64_t step = 1; step <= width; step++)
        if (drain(pool, seat, (seat + step) % width, limit)) return true;
    return false;
}

/* Waiting. */

/* Whether a job began, or `ticket` completed, within a short time. */
static bool spin(Pool *pool, uint32_t epoch, uint64_t ticket) {
    for (uint64_t start = 0;;) {
        for (int i = 0; i < 256; i++) {
            if (pool->epoch != epoch || pool->completed >= ticket) return true;
            relax();
        }
        uint64_t time = now();
        if (!start) start = time;
        if (time - start > SPIN_NS) return false;
        if (time - start > YIELD_NS) sched_yield();
    }
}

/* Or until the host's seat is free. */
static void sleep_until(Pool *pool, uint64_t ticket) {
    uint32_t progress = pool->progress;
    uint64_t earliest = pool->wake_at;
    while (ticket < earliest && !atomic_compare_exchange_weak(&pool->wake_at, &earliest, ticket)) {}
    if (pool->completed < ticket && pool->host_seat_taken) sleep_on(&pool->progress, progress);
}

static void rouse_stand_in(Pool *pool) {
    if (pool->parked && atomic_exchange(&pool->parked, 0)) wake(&pool->parked, 1);
}

/* Work in the host's seat until `ticket` has completed. False if the seat is taken. */
static bool sit_in(Pool *pool, uint64_t ticket) {
    if (atomic_exchange(&pool->host_seat_taken, true)) return false;
    for (uint64_t completed; (completed = pool->completed) < ticket;) {
        uint32_t epoch = pool->epoch;
        if (!work(pool, 0, ticket) && !spin(pool, epoch, ticket)) sleep_until(pool, completed + 1);
    }
    pool->host_seat_taken = false;
    if (pool->wake_at != UINT64_MAX) wake_waiters(pool);
    if (pool->completed < pool->submitted) rouse_stand_in(pool);
    return true;
}

/* Threads. */

static void free_finished(Pool *pool, uint64_t before) {
    while (pool->oldest && pool->oldest->ticket < before) {
        Job *job = pool->oldest;
        pool->oldest = job->next;
        free(job);
    }
}

static void *release(Pool *pool) {
    if (--pool->references == 0) {
        free_finished(pool, UINT64_MAX);
        free(pool);
    }
    return NULL;
}

static void *worker(void *argument) {
    Seat *seat = argument;
    Pool *pool = seat->pool;
    for (;;) {
        uint32_t epoch = pool->epoch;
        if (pool->closing) return release(pool);
        if (work(pool, seat - pool->seats, UINT64_MAX) || spin(pool, epoch, UINT64_MAX)) continue;
        pool->sleepers++;
        sleep_on(&pool->epoch, epoch);
        pool->sleepers--;
    }
}

/* It polls while the pool is in use, as waking it for each job would cost more than small jobs. */
static void *stand_in(void *argument) {
    Pool *pool = ((Seat *)argument)->pool;
    for (int needed = 0, quiet = 0; !pool->closing;) {
        uint64_t seen = pool->submitted;
        nanosleep(&(struct timespec){.tv_nsec = TICK_NS}, NULL);
        quiet = pool->submitted == seen ? quiet + 1 : 0;
        needed = pool->completed < seen && !pool->host_seat_taken ? needed + 1 : 0;
        if (needed && (quiet || needed > BUSY_HOST_TICKS || !pool->workers)) {
            while (sit_in(pool, pool->submitted) && !pool->workers && pool->unfinished) {}
        } else if (quiet > 2) {
            pool->parked = 1;
            bool wanted = pool->completed < pool->submitted && !pool->host_seat_taken;
            if (!wanted && !pool->closing) sleep_on(&pool->parked, 1);
            pool->parked = quiet = 0;
        }
    }
    return release(pool);
}

/* Where the system refuses a thread, the others steal its share. */
static void start_threads(Pool *pool) {
    sigset_t all, saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    for (uint64_t seat = 0; seat < pool->threads; seat++) {
        pthread_t thread;
        pool->seats[seat].pool = pool;
        if (pthread_create(&thread, &attributes, seat ? worker : stand_in, &pool->seats[seat]))
            break;
        pthread_setname_np(thread, "lanewise");
        pool->references++;
        pool->workers += seat > 0;
    }
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    pool->started = true;
}

/* Submitting. */

static Job *new_job(Pool *pool, uint64_t payload_bytes, uint64_t times) {
    free_finished(pool, pool->completed); /* The latest stays: its finisher reads `next`. */
    Job *job = malloc(sizeof(Job) + payload_bytes);
    if (job) *job = (Job){.times = (uint64_t *)times};
    return job;
}

static int64_t submit(Pool *pool, Job *job) {
    if (!pool->started) start_threads(pool);
    uint64_t ticket = job->ticket = ++pool->submitted;
    *(pool->newest ? &pool->newest->next : &pool->oldest) = job;
    pool->newest = job;
    if (pool->unfinished++ == 0) begin(pool, job);
    rouse_stand_in(pool);
    return ticket;
}

/* The builtins. Those that start an operation take the pool, the ticket that the operation must
 * follow, and where to put its times if it is queued. They return its ticket; or 0 if it ran at
 * once; or -1 if memory is short. */

static int64_t launch(const uint64_t *arguments) {
    Pool *pool = (Pool *)arguments[0];
    Dispatch *dispatch = (Dispatch *)arguments[3];
    uint64_t block_bytes = arguments[5], last_ns = dispatch->last_ns;
    Job *job = new_job(pool, sizeof dispatch->header + block_bytes, arguments[2]);
    if (!job) return -1;
    job->dispatch = dispatch;
    memcpy(job->payload, dispatch->header, sizeof dispatch->header);
    memcpy(job->payload + HEADER_WORDS, (void *)arguments[4], block_bytes);
    job->payload[PRINT_BUFFER_WORD] = arguments[6];
    bool tiny = last_ns && last_ns < TINY_NS && !dispatch->ordered;
    if (!tiny || pool->caller_running || pool->completed < arguments[1]) return submit(pool, job);

    pool->caller_running = true;
    void *thread = PyEval_SaveThread(); /* With these arguments it may take long after all. */
    uint64_t start = now();
    run_kernel(dispatch, job->payload, pool->threads, 0, dispatch->groups);
    record(dispatch, now() - start);
    PyEval_RestoreThread(thread);
    pool->caller_running = false;
    free(job);
    return 0;
}

static int64_t start_transfer(const uint64_t *arguments, const Transfer *transfer) {
    Pool *pool = (Pool *)arguments[0];
    uint64_t pieces = transfer_pieces(transfer);
    if (transfer_bytes(transfer) <= TINY_BYTES && pool->completed >= arguments[1]) {
        run_transfer(transfer, 0, pieces);
        return 0;
    }
    Job *job = new_job(pool, sizeof *transfer, arguments[2]);
    if (!job) return -1;
    memcpy(job->payload, transfer, sizeof *transfer);
    job->groups = pieces;
    return submit(pool, job);
}

static int64_t transfer(const uint64_t *arguments) {
    return start_transfer(arguments, (const Transfer *)arguments[3]);
}

static int64_t copy(const uint64_t *arguments) {
    Transfer transfer = {.target = {(char *)arguments[3]}, .source = {(char *)arguments[4]},
                         .width = arguments[5], .height = 1, .depth = 1};
    return start_transfer(arguments, &transfer);
}

static int64_t completed(const uint64_t *arguments) { return ((Pool *)arguments[0])->completed; }

static int64_t wait_for(const uint64_t *arguments) {
    Pool *pool = (Pool *)arguments[0];
    uint64_t ticket = arguments[1];
    while (pool->completed < ticket && !sit_in(pool, ticket)) sleep_until(pool, ticket);
    return 0;
}

/* Takes the number of threads, and the last ticket of the pool that this one replaces. */
static int64_t create(const uint64_t *arguments) {
    uint64_t threads = arguments[0], bytes = sizeof(Pool) + threads * sizeof(Seat);
    Pool *pool = aligned_alloc(LINE, bytes);
    if (!pool) return 0;
    memset(pool, 0, bytes);
    pool->threads = threads;
    pool->submitted = pool->completed = arguments[1];
    pool->wake_at = UINT64_MAX;
    pool->references = 1;
    return (int64_t)pool;
}

static int64_t submitted(const uint64_t *arguments) { return ((Pool *)arguments[0])->submitted; }

/* The pool must be idle. */
static int64_t destroy(const uint64_t *arguments) {
    Pool *pool = (Pool *)arguments[0];
    pool->closing = true;
    pool->epoch++;
    wake(&pool->epoch, INT_MAX);
    rouse_stand_in(pool);
    release(pool);
    return 0;
}

BUILTIN(launch, 7, KEEPS_GIL)
BUILTIN(transfer, 4, KEEPS_GIL)
BUILTIN(copy, 6, KEEPS_GIL)
BUILTIN(completed, 1, KEEPS_GIL)
BUILTIN(submitted, 1, KEEPS_GIL)
BUILTIN(wait_for, 2, DROPS_GIL)
BUILTIN(create, 2, KEEPS_GIL)
BUILTIN(destroy, 1, KEEPS_GIL)
MODULE(pool, METHOD(launch), METHOD(transfer), METHOD(copy), METHOD(completed), METHOD(submitted),
       METHOD(wait_for), METHOD(create), METHOD(destroy))
