/* The pool's state, and how threads share out and run jobs. pool.c has the overview. */
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "machine.h"
#include "transfer.h"

enum {
    TRACKS = 8,               /* A ticket's remainder is its track. */
    UNITS_PER_SEAT = 64,
    HEADER_WORDS = 16,        /* LAUNCH_HEADER. */
    PRINT_BUFFER_WORD = 13,
    LINE = 128,
};

typedef void Entry(const void *payload, void *arena, uint64_t first, uint64_t last);

/* What launches of one kernel on one grid have in common. Its twin is in dispatch.py. */
typedef struct Dispatch {
    struct Dispatch *_Atomic successor;
    _Atomic uint64_t busy_ns, runs;
    _Atomic uint64_t recent_ns; /* The longest run of late: it halves with each shorter one. */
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

static const uint64_t NEVER = 1ull << 63; /* A ticket of track 0 that is never reached. */

typedef struct Seat {
    _Alignas(LINE) _Atomic uint64_t shares[TRACKS];
    struct Pool *pool;
} Seat;

typedef struct Track {
    Job *oldest, *newest; /* Submitters free what has finished. */

    _Alignas(LINE) _Atomic uint64_t completed;
    _Atomic uint64_t width; /* Seats that have a share. */
    Job *_Atomic current;

    _Alignas(LINE) _Atomic uint64_t units_left, busy_ns;

    _Alignas(LINE) _Atomic uint64_t unfinished;
    _Atomic uint64_t wake_at; /* The earliest ticket that a sleeping waiter wants. */
} Track;

/* A stream's place in the pool. Its twin is in stream.py. */
typedef struct {
    uint64_t last;   /* The ticket that the next operation must follow. */
    uint64_t *times; /* Where that is to put its times if it is queued, or null. */
} Cursor;

typedef struct Pool {
    uint64_t threads;
    bool started;
    Cursor *_Atomic caller; /* The stream whose kernel runs in an enqueue call, if any. */
    _Atomic uint64_t submitted; /* The latest ticket. */

    _Alignas(LINE) _Atomic uint32_t epoch; /* Futex. Rises as each job begins. */
    _Atomic uint32_t tracks_used, sleepers, workers;
    _Atomic bool closing;

    _Alignas(LINE) _Atomic uint32_t progress; /* Futex for waiters. */
    _Atomic uint32_t parked;                  /* Futex for the stand-in. */
    _Atomic uint32_t references, seat_seekers;
    _Atomic bool host_seat_taken;

    Track tracks[TRACKS];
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

static Track *track_of(Pool *pool, uint64_t ticket) { return &pool->tracks[ticket % TRACKS]; }

static bool reached(Pool *pool, uint64_t ticket) {
    return track_of(pool, ticket)->completed >= ticket;
}

static int busy_tracks(Pool *pool) {
    int count = 0;
    for (uint32_t i = 0; i < pool->tracks_used; i++) count += pool->tracks[i].unfinished > 0;
    return count;
}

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
    uint64_t faded = dispatch->recent_ns / 2;
    atomic_store_explicit(&dispatch->recent_ns, (busy_ns > faded ? busy_ns : faded) | 1, relaxed);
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
    uint64_t ticket = job->ticket;
    uint64_t units = smaller(job->groups, ordered ? MAX_UNITS : pool->threads * UNITS_PER_SEAT);
    uint64_t width = ordered ? 1 : smaller(units, pool->threads);
    Track *track = track_of(pool, ticket);
    job->units = units;
    atomic_store_explicit(&track->units_left, units, memory_order_relaxed);
    atomic_store_explicit(&track->busy_ns, 0, memory_order_relaxed);
    atomic_store_explicit(&track->current, job, memory_order_relaxed);
    atomic_store_explicit(&track->width, width, memory_order_relaxed);
    for (uint64_t seat = width; seat--;) {
        Share share = {.front = units * seat / width, .back = units * (seat + 1) / width,
                       .ordered = ordered, .tag = ticket / TRACKS};
        atomic_store_explicit(&pool->seats[seat].shares[ticket % TRACKS], share.word,
                              memory_order_release);
    }
    pool->epoch++;
    uint64_t sleepers = pool->sleepers, wanted = smaller(units, pool->workers);
    if (!sleepers) return;
    uint64_t available = busy_tracks(pool) > 1 ? 0 : pool->workers - sleepers;
    if (wanted > available) wake(&pool->epoch, wanted - available);
}

static void wake_waiters(Pool *pool) {
    pool->progress++;
    wake(&pool->progress, INT_MAX);
}

static void finish(Pool *pool, Track *track, Job *job) {
    uint64_t ticket = job->ticket;
    if (job->dispatch) record(job->dispatch, track->busy_ns);
    if (job->times) job->times[1] = now();
    track->completed = ticket;
    if (track->unfinished-- > 1) begin(pool, job->next);
    if (ticket >= track->wake_at) {
        track->wake_at = UINT64_MAX;
        wake_waiters(pool);
    }
}

/* Take some units of a job up to the ticket `limit`. Owners work from the front and thieves from
 * the back, so a seat runs the same groups on every launch, and finds their data in its cache. */
static uint64_t claim(Pool *pool, uint64_t seat, uint64_t from, uint64_t limit, uint64_t *first) {
    _Atomic uint64_t *word = &pool->seats[from].shares[limit % TRACKS];
    Share share = {*word};
    while (share.front < share.back && !reached(pool, limit)) {
        uint64_t count = share.ordered ? 1 : (share.back - share.front + 3) / 4;
        Share rest = share;
        if (seat == from || share.ordered) {
            *first = share.front;
            rest.front += count;
        } else {
            *first = rest.back -= count;
        }
        if (atomic_compare_exchange_weak(word, &share.word, rest.word)) return count;
    }
    return 0;
}

static uint64_t first_group(const Job *job, uint64_t unit) {
    return unit * (job->groups / job->units) + smaller(unit, job->groups % job->units);
}

/* Run units from one share, and say whether there were any. A job cannot finish while units are
 * claimed and not counted, which is what makes `current` safe to read. */
static bool drain(Pool *pool, uint64_t seat, uint64_t from, uint64_t limit) {
    uint64_t unit, done = 0, count = claim(pool, seat, from, limit, &unit);
    if (!count) return false;
    Track *track = track_of(pool, limit);
    Job *job = track->current;
    uint64_t start = now();
    do {
        uint64_t first = first_group(job, unit), last = first_group(job, unit + count);
        if (job->dispatch)
            run_kernel(job->dispatch, job->payload, seat, first, last);
        else
            run_transfer((const Transfer *)job->payload, first, last);
        done += count;
    } while ((count = claim(pool, seat, from, limit, &unit)));
    track->busy_ns += now() - start;
    if (atomic_fetch_sub(&track->units_left, done) == done) finish(pool, track, job);
    return true;
}

static bool work_towards(Pool *pool, uint64_t seat, uint64_t limit) {
    if (drain(pool, seat, seat, limit)) return true;
    uint64_t width = track_of(pool, limit)->width;
    for (uint64_t step = 1; step <= width; step++)
        if (drain(pool, seat, (seat + step) % width, limit)) return true;
    return false;
}

static bool work(Pool *pool, uint64_t seat) {
    bool found = false;
    for (uint32_t i = 0; i < pool->tracks_used; i++) found |= work_towards(pool, seat, NEVER + i);
    return found;
}
