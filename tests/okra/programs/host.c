/* Scenarios for a C host. Each prints "done", or ends the process with the failed check. */
#include <okra.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "../../hosts/programs/job.h"

#define DONE(call) CHECK((call) == OKRA_SUCCESS)
#define FAILS(call, status, words) CHECK((call) == (status) && strstr(okra_get_last_error(), words))

enum { COUNT = 64, RACERS = 4 };

static const char ADD[] = "kernel void run(global int *out, global const int *in) {"
                          "    out[get_global_id(0)] += in[get_global_id(0)];"
                          "}";

static okra_status_t add(okra_context_t *context, okra_kernel_t *kernel, int *out, int *in) {
    DONE(okra_clear_args(kernel));
    DONE(okra_push_pointer(kernel, out));
    DONE(okra_push_pointer(kernel, in));
    return okra_execute_kernel(context, kernel, &(okra_range_t){1, {COUNT}});
}

/* The simulator comes first, and the CPU second. */
static void registered_memory(void) {
    uint32_t count;
    okra_device_info_t simulator, cpu;
    DONE(okra_get_device_count(&count));
    DONE(okra_get_device_info(0, &simulator));
    DONE(okra_get_device_info(1, &cpu));
    FAILS(okra_get_device_info(2, &cpu), OKRA_CONTEXT_NO_DEVICE_FOUND, "no device 2");
    CHECK(count == 2 && !simulator.shares_host_memory && cpu.shares_host_memory);
    CHECK(!strcmp(cpu.kind, "cpu") && cpu.max_group_size == 2048 && cpu.memory_bytes > 1 << 20);

    okra_context_t *context, *usual, *chosen;
    DONE(okra_get_context(&usual));
    DONE(okra_get_device_context(1, 0, &chosen));
    CHECK(usual == chosen);
    FAILS(okra_get_device_context(0, 0, &context), OKRA_CONTEXT_CREATE_FAILED, "address space");
    DONE(okra_get_device_context(0, OKRA_REGISTERED_MEMORY_ONLY, &context));

    okra_kernel_t *kernel;
    DONE(okra_create_kernel(context, ADD, "run", &kernel));
    int out[3 * COUNT] = {0};
    int *in = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < COUNT; i++) in[i] = i;
    mprotect(in, 4096, PROT_READ);
    DONE(okra_register_memory(context, out, sizeof out, 0));
    FAILS(add(context, kernel, out, in), OKRA_INVALID_ARGUMENT, "not registered");
    FAILS(add(usual, kernel, out, in), OKRA_INVALID_ARGUMENT, "another context");
    DONE(okra_register_memory(context, in, 4096, OKRA_READ_ONLY));

    DONE(add(context, kernel, out + COUNT, in));
    for (int i = 0; i < COUNT; i++) out[i] = 1000; /* The device must see this. */
    DONE(add(context, kernel, out, out + COUNT));
    DONE(add(context, kernel, out, out + COUNT));
    for (int i = 0; i < COUNT; i++)
        CHECK(out[i] == 1000 + 2 * i && out[COUNT + i] == i && out[2 * COUNT + i] == 0);

    DONE(okra_deregister_memory(context, out));
    FAILS(add(context, kernel, out, out + COUNT), OKRA_INVALID_ARGUMENT, "not registered");

    const char *follow = "kernel void run(global ulong *at) { *(global int *)*at = 1; }";
    int *pointers[] = {out};
    DONE(okra_register_memory(context, pointers, sizeof pointers, 0));
    DONE(okra_create_kernel(context, follow, "run", &kernel));
    CHECK(add(context, kernel, (int *)pointers, NULL) == OKRA_EXECUTE_FAILED);
}

static void no_device_shares_memory(void) {
    okra_context_t *context;
    FAILS(okra_get_context(&context), OKRA_CONTEXT_NO_DEVICE_FOUND, "has memory of its own");
    CHECK(!context);
}

static pthread_barrier_t starting_line;

static void *race_okra(void *unused) {
    okra_context_t *context;
    okra_kernel_t *kernel;
    int out[COUNT] = {0}, in[COUNT] = {[COUNT - 1] = 2};
    pthread_barrier_wait(&starting_line);
    DONE(okra_get_context(&context));
    DONE(okra_create_kernel(context, ADD, "run", &kernel));
    for (int i = 0; i < 100; i++) DONE(add(context, kernel, out, in));
    CHECK(out[COUNT - 1] == 200);
    DONE(okra_dispose_context(context));
    return NULL;
}

static void *race_opencl(void *unused) {
    cl_device_id device;
    pthread_barrier_wait(&starting_line);
    OK(find_device(&device));
    return NULL;
}

static void two_libraries_race_to_start_python(void) {
    cl_uint count;
    OK(clGetPlatformIDs(0, NULL, &count)); /* This loads ours, but starts nothing. */
    pthread_t threads[RACERS];
    pthread_barrier_init(&starting_line, NULL, RACERS);
    for (int i = 0; i < RACERS; i++)
        pthread_create(&threads[i], NULL, i % 2 ? race_okra : race_opencl, NULL);
    for (int i = 0; i < RACERS; i++) pthread_join(threads[i], NULL);
}

/* Prints the last error as well. */
static void python_cannot_start(void) {
    okra_context_t *context;
    cl_device_id device;
    for (int i = 0; i < 2; i++) CHECK(okra_get_context(&context) == OKRA_UNKNOWN);
    if (getenv("ALSO_OPENCL")) CHECK(find_device(&device) == CL_OUT_OF_RESOURCES);
    puts(okra_get_last_error());
}

int main(int argc, char **argv) {
#define SCENARIO(name) if (!strcmp(argv[1], #name)) return name(), puts("done"), 0;
    SCENARIO(registered_memory)
    SCENARIO(no_device_shares_memory)
    SCENARIO(two_libraries_race_to_start_python)
    SCENARIO(python_cannot_start)
    return 2;
}
