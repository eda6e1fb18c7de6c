// A double of libhsa-runtime64, which ends the process at the first breach of its rules.
//
// Work runs only when the host waits or polls, and then the newest first: whatever is not ordered
// by a queue or a signal comes out wrong. DOUBLE_CHIPS lists the GPUs. DOUBLE_FLAW makes the last
// one's kernels `idle`, `hang`, `crash`, `fault`, `trap`, `reset` it or find no `scratch`; its
// memory `full`; or its `copies` or `queues` fail. If the host touches a GPU's memory, it crashes.
#define _GNU_SOURCE
#include <elf.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(rule) ((rule) ? (void)0 : breach(__func__, #rule))
#define ENTER __attribute__((cleanup(leave))) int entered = enter()
#define GIVE(type, what) return *(type *)value = (what), HSA_STATUS_SUCCESS
#define NEW(type) ((struct type *)calloc(1, sizeof(struct type)))
#define OBJECT(type, from) ((struct type *)object((from).handle, #type))
#define HANDLE(pointer) {(uint64_t)(pointer)}

enum { CPU = 1, FIRST_GPU, PACKETS = 64, GROUP_BYTES = 65536, MEMORY_BYTES = 256 << 20 };
enum { WAVE_PRIVATE_BYTES = 8387584, HW_EXCEPTION_EVENT = 1 };  // From ROCr 6's source.
enum { FINE, KERNARG, COARSE, GROUP };  // A pool's handle is four times its agent's, plus this.

struct memory {
    struct memory *next;
    char *start;
    size_t size;
    int pool, agents;
};
struct signal {
    const char *type;
    int64_t value;
    int users, is_copy;
    uint64_t times[2];
    struct queue *rings;
};
struct queue {
    hsa_queue_t public;
    int agent, is_timed;
    uint64_t read, rung, write;
    void (*on_error)(hsa_status_t, hsa_queue_t *, void *);
};
struct reader {
    const char *type;
    const char *content;
    int users;
};
struct executable {
    const char *type;
    struct reader *reader;
    char *image;
    int agent, is_frozen;
};
struct work {
    struct work *older;
    struct queue *queue;  // Null for a copy.
    uint64_t index;
    int agent;
    char *target, *snapshot;
    const char *source;
    size_t size;
    struct signal *waits[5], *done;
};

struct descriptor {  // Of a kernel, as in LLVM's AMDGPUUsage.
    uint32_t group_bytes, private_bytes, argument_bytes, reserved;
    int64_t entry;
    uint32_t unused[5], resources3, resources1, resources2;
    uint16_t properties, preload;
    uint32_t end;
};
enum { WAVE_32 = 1 << 10, DYNAMIC_STACK = 1 << 11 };

struct header {  // Ours, which precedes a kernel's arguments.
    uint64_t global_size[3], offset[3], enqueued_size[3], groups[3], local_size[3];
    uint64_t first_block[3], last_block[3], dimensions, variables, scratch, backwards, print;
};

extern char *chips[8];
extern struct work *culprit;  // It has faulted, which is reported once the lock is free.

void breach(const char *function, const char *rule);
int flawed(int agent, const char *flaw);
int enter(void);
void leave(int *unused);
void *object(uint64_t handle, const char *type);
uint64_t ticks(void);
struct memory *find(const void *address, size_t size, int agent);
char *map(size_t size, int pool);
void unmap(void *start);
void protect_gpus(int protection);
void run_kernel(const hsa_kernel_dispatch_packet_t *packet, int agent);
