/* The CPU device's worker pool.
 *
 * The jobs of a track run one after another, each on all free threads. Whoever finishes a job
 * starts the next, so a chain of launches never returns to Python. A job that must follow another
 * joins its track; any other takes an idle track, so that independent queues run side by side.
 *
 * A pool of N threads has N seats, each with a share of every job. Workers hold all but seat 0,
 * which is for a host thread that waits. A stand-in takes it if none comes.
 *
 * The GIL orders everything that submits.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

#include "builtins.h"
#include "jobs.h"

enum {
    SPIN_NS = 400000,         /* Outlasts a host's pause between launches. */
    YIELD_NS = 50000,         /* By then, the thread that we wait for may want our core. */
    TICK_NS = 1000000,        /* How often the stand-in looks for an absent host. */
    BUSY_HOST_TICKS = 20,     /* A host that keeps submitting keeps its core this long. */
    TINY_NS = 4000,           /* Handing over a shorter kernel gains nothing. */
    TINY_BYTES = 128 << 10,
    TINY_BLOCK_BYTES = 1024,  /* Of arguments, which go on the caller's stack. */
};

/* Waiting. */

/* Whether a job began, or `ticket` was reached, within a short time. */
static bool spin(Pool *pool, uint32_t epoch, uint64_t ticket) {
    for (uint64_t start = 0;;) {
        for (int i = 0; i < 256; i++) {
            if (pool->epoch != epoch || (ticket != NEVER && reached(pool, ticket))) return true;
            relax();
        }
        uint64_t time = now();
        if (!start) start = time;
        if (time - start > SPIN_NS) return false;
        if (time - start > YIELD_NS) sched_yield();
    }
}

/* Until `ticket` is reached, or perhaps the host's seat is free, or for no reason. */
static void sleep_until(Pool *pool, uint64_t ticket, bool seeks_seat) {
    Track *track = track_of(pool, ticket);
    uint32_t progress = pool->progress;
    uint64_t earliest = track->wake_at;
    while (ticket < earliest && !atomic_compare_exchange_weak(&track->wake_at, &earliest, ticket))
        continue;
    pool->seat_seekers += seeks_seat;
    if (!reached(pool, ticket) && (!seeks_seat || pool->host_seat_taken))
        sleep_on(&pool->progress, progress);
    pool->seat_seekers -= seeks_seat;
}

static void rouse_stand_in(Pool *pool) {
    if (pool->parked && atomic_exchange(&pool->parked, 0)) wake(&pool->parked, 1);
}

static bool take_host_seat(Pool *pool) { return !atomic_exchange(&pool->host_seat_taken, true); }

static void leave_host_seat(Pool *pool) {
    pool->host_seat_taken = false;
    if (pool->seat_seekers) wake_waiters(pool);
    if (pool->parked && busy_tracks(pool)) rouse_stand_in(pool);
}

static void await_ticket(Pool *pool, uint64_t ticket) {
    while (!reached(pool, ticket)) {
        if (!take_host_seat(pool)) {
            sleep_until(pool, ticket, true);
            continue;
        }
        uint64_t completed;
        uint32_t epoch;
        do {
            completed = track_of(pool, ticket)->completed;
            epoch = pool->epoch;
        } while (completed < ticket &&
                 (work_towards(pool, 0, ticket) || spin(pool, epoch, ticket)));
        leave_host_seat(pool);
        if (completed < ticket) sleep_until(pool, completed + TRACKS, false); /* The next job. */
    }
}

/* Threads. */

static void free_finished(Track *track, uint64_t before) {
    while (track->oldest && track->oldest->ticket < before) {
        Job *job = track->oldest;
        track->oldest = job->next;
        free(job);
    }
}

static void *release(Pool *pool) {
    if (--pool->references == 0) {
        for (int i = 0; i < TRACKS; i++) free_finished(&pool->tracks[i], NEVER);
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
        if (work(pool, seat - pool->seats) || spin(pool, epoch, NEVER)) continue;
        pool->sleepers++;
        sleep_on(&pool->epoch, epoch);
        pool->sleepers--;
    }
}

/* Work in the host's seat until the work runs out, or the host shows that it is using its core. */
static void sit_in(Pool *pool) {
    if (!take_host_seat(pool)) return;
    uint64_t seen = pool->submitted;
    bool worked = false;
    while (busy_tracks(pool) && (pool->submitted == seen || !pool->workers)) {
        uint32_t epoch = pool->epoch;
        if (work(pool, 0))
            worked = true;
        else if (!worked || !spin(pool, epoch, NEVER))
            break;
    }
    leave_host_seat(pool);
}

/* It polls while the pool is in use, as waking it for each job would cost more than small jobs. */
static void *stand_in(void *argument) {
    Pool *pool = ((Seat *)argument)->pool;
    for (int needed = 0, quiet = 0; !pool->closing;) {
        uint64_t seen = pool->submitted;
        nanosleep(&(struct timespec){.tv_nsec = TICK_NS}, NULL);
        quiet = pool->submitted == seen ? quiet + 1 : 0;
        needed = busy_tracks(pool) && !pool->host_seat_taken ? needed + 1 : 0;
        if (needed && (quiet || needed > (pool->workers ? BUSY_HOST_TICKS : 1))) {
            sit_in(pool);
        } else if (quiet > 2) {
            pool->parked = 1;
            bool wanted = busy_tracks(pool) && !pool->host_seat_taken;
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

static Job *new_job(uint64_t payload_bytes) {
    Job *job = malloc(sizeof(Job) + payload_bytes);
    if (job) *job = (Job){0};
    return job;
}

static uint64_t choose_track(Pool *pool, uint64_t after) {
    if (reached(pool, after))
        for (uint64_t i = 0; i < TRACKS; i++)
            if (!pool->tracks[i].newest || reached(pool, pool->tracks[i].newest->ticket)) return i;
    return after % TRACKS;
}

static int64_t submit(Pool *pool, Job *job, Cursor *cursor) {
    if (!pool->started) start_threads(pool);
    uint64_t index = choose_track(pool, cursor->last);
    uint64_t ticket = job->ticket = (pool->submitted / TRACKS + 1) * TRACKS + index;
    Track *track = &pool->tracks[index];
    pool->submitted = cursor->last = ticket;
    job->times = cursor->times;
    if (index >= pool->tracks_used) pool->tracks_used = index + 1;
    free_finished(track, track->completed); /* The latest stays: its finisher reads `next`. */
    *(track->newest ? &track->newest->next : &track->oldest) = job;
    track->newest = job;
    if (track->unfinished++ == 0) begin(pool, job);
    rouse_stand_in(pool);
    return ticket;
}

/* Running in the caller. */

static bool is_idle(Pool *pool, Cursor *cursor) {
    return pool->caller != cursor && reached(pool, cursor->last);
}

/* Another host thread may be running a kernel of the same stream, which has no ticket. */
static void await_caller(Pool *pool, Cursor *cursor) {
    for (long pause = TINY_NS; pool->caller == cursor; pause = smaller(2 * pause, TICK_NS)) {
        void *thread = PyEval_SaveThread();
        nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
        PyEval_RestoreThread(thread);
    }
}

static void fill_payload(uint64_t *payload, const uint64_t *arguments, uint64_t print_buffer) {
    const Dispatch *dispatch = (Dispatch *)arguments[2];
    memcpy(payload, dispatch->header, sizeof dispatch->header);
    memcpy(payload + HEADER_WORDS, (void *)arguments[3], arguments[4]);
    payload[PRINT_BUFFER_WORD] = print_buffer;
}

static bool run_if_tiny(const uint64_t *arguments, uint64_t print_buffer) {
    Pool *pool = (Pool *)arguments[0];
    Cursor *cursor = (Cursor *)arguments[1];
    Dispatch *dispatch = (Dispatch *)arguments[2];
    uint64_t recent_ns = dispatch->recent_ns;
    _Alignas(16) uint64_t payload[HEADER_WORDS + TINY_BLOCK_BYTES / 8];
    if (!recent_ns || recent_ns >= TINY_NS || dispatch->ordered ||
        arguments[4] > TINY_BLOCK_BYTES || pool->caller || !is_idle(pool, cursor))
        return false;
    fill_payload(payload, arguments, print_buffer);
    pool->caller = cursor;
    void *thread = PyEval_SaveThread(); /* With these arguments it may take long after all. */
    uint64_t start = now();
    run_kernel(dispatch, payload, pool->threads, 0, dispatch->groups);
    record(dispatch, now() - start);
    pool->caller = NULL;
    PyEval_RestoreThread(thread);
    return true;
}

/* The builtins. Those that start an operation take the pool and a cursor. They return its ticket;
 * or 0 if it ran at once; or -1 if memory is short. Those named `_now` say whether it ran. */

static int64_t launch_now(const uint64_t *arguments) { return run_if_tiny(arguments, 0); }

static int64_t launch(const uint64_t *arguments) {
    Pool *pool = (Pool *)arguments[0];
    Cursor *cursor = (Cursor *)arguments[1];
    await_caller(pool, cursor);
    if (run_if_tiny(arguments, arguments[5])) return 0;
    Job *job = new_job(HEADER_WORDS * 8 + arguments[4]);
    if (!job) return -1;
    job->dispatch = (Dispatch *)arguments[2];
    fill_payload(job->payload, arguments, arguments[5]);
    return submit(pool, job, cursor);
}

static int64_t start_transfer(const uint64_t *arguments, const Transfer *transfer) {
    Pool *pool = (Pool *)arguments[0];
    Cursor *cursor = (Cursor *)arguments[1];
    uint64_t pieces = transfer_pieces(transfer);
    await_caller(pool, cursor);
    if (transfer_bytes(transfer) <= TINY_BYTES && is_idle(pool, cursor)) {
        run_transfer(transfer, 0, pieces);
        return 0;
    }
    Job *job = new_job(sizeof *transfer);
    if (!job) return -1;
    memcpy(job->payload, transfer, sizeof *transfer);
    job->groups = pieces;
    return submit(pool, job, cursor);
}

static int64_t transfer(const uint64_t *arguments) {
    return start_transfer(arguments, (const Transfer *)arguments[2]);
}

static int64_t copy_now(const uint64_t *arguments) {
    if (arguments[4] > TINY_BYTES || !is_idle((Pool *)arguments[0], (Cursor *)arguments[1]))
        return false;
    memmove((void *)arguments[2], (void *)arguments[3], arguments[4]);
    return true;
}

static int64_t copy(const uint64_t *arguments) {
    Transfer transfer = {.target = {(char *)arguments[2]}, .source = {(char *)arguments[3]},
                         .width = arguments[4], .height = 1, .depth = 1};
    return start_transfer(arguments, &transfer);
}

/* A worker that sees the successor must see its contents too, so the store must be atomic. */
static int64_t supersede(const uint64_t *arguments) {
    ((Dispatch *)arguments[0])->successor = (Dispatch *)arguments[1];
    return 0;
}

/* The latest ticket that has completed on the given ticket's track. */
static int64_t completed(const uint64_t *arguments) {
    return track_of((Pool *)arguments[0], arguments[1])->completed;
}

static int64_t wait_for(const uint64_t *arguments) {
    await_ticket((Pool *)arguments[0], arguments[1]);
    return 0;
}

/* Takes the number of threads, and the last ticket of the pool that this one replaces. */
static int64_t create(const uint64_t *arguments) {
    uint64_t threads = arguments[0], bytes = sizeof(Pool) + threads * sizeof(Seat);
    Pool *pool = aligned_alloc(LINE, bytes);
    if (!pool) return 0;
    memset(pool, 0, bytes);
    pool->threads = threads;
    pool->submitted = arguments[1];
    for (int i = 0; i < TRACKS; i++) {
        pool->tracks[i].completed = arguments[1] / TRACKS * TRACKS + i;
        pool->tracks[i].wake_at = UINT64_MAX;
    }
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

BUILTIN(launch, 6, KEEPS_GIL)
BUILTIN(launch_now, 5, KEEPS_GIL)
BUILTIN(copy_now, 5, KEEPS_GIL)
BUILTIN(transfer, 3, KEEPS_GIL)
BUILTIN(copy, 5, KEEPS_GIL)
BUILTIN(supersede, 2, KEEPS_GIL)
BUILTIN(completed, 2, KEEPS_GIL)
BUILTIN(submitted, 1, KEEPS_GIL)
BUILTIN(wait_for, 2, DROPS_GIL)
BUILTIN(create, 2, KEEPS_GIL)
BUILTIN(destroy, 1, KEEPS_GIL)
MODULE(pool, METHOD(launch), METHOD(launch_now), METHOD(transfer), METHOD(copy), METHOD(copy_now),
       METHOD(supersede), METHOD(completed), METHOD(submitted), METHOD(wait_for), METHOD(create),
       METHOD(destroy))
