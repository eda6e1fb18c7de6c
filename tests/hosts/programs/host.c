/* A C host. Its argument names the scenario, and it prints "done" when that has passed. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <fenv.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/wait.h>

#include "job.h"

static struct job job;

static void compute(void) {
    job = open_job("");
    run_job(job);
    close_job(job);
}

static void listing_starts_no_python(void) {
    cl_platform_id platform;
    cl_uint count;
    char name[16];
    OK(clGetPlatformIDs(1, &platform, &count));
    OK(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL));
    CHECK(count == 1 && strcmp(name, "lanewise") == 0);
    CHECK(!dlsym(RTLD_DEFAULT, "Py_IsInitialized"));
    CHECK(clGetPlatformInfo(platform, CL_PLATFORM_NAME, 3, name, NULL) == CL_INVALID_VALUE);
}

static void python_is_missing(void) {
    cl_device_id device;
    for (int i = 0; i < 3; i++) CHECK(find_device(&device) == CL_OUT_OF_RESOURCES);
}

enum { RACERS = 8 };
static pthread_barrier_t starting_line;

static void *race(void *unused) {
    pthread_barrier_wait(&starting_line);
    struct job own = open_job("");
    run_job(own);
    close_job(own);
    return NULL;
}

static void threads_race_the_first_call(void) {
    pthread_t threads[RACERS];
    pthread_barrier_init(&starting_line, NULL, RACERS);
    for (int i = 0; i < RACERS; i++) OK(pthread_create(&threads[i], NULL, race, NULL));
    for (int i = 0; i < RACERS; i++) OK(pthread_join(threads[i], NULL));
    compute(); /* The thread that started Python has gone. */
}

static void *ask_twice(void *unused) {
    void *(*this_state)(void) = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    cl_device_id device;
    OK(find_device(&device));
    void *state = this_state();
    OK(find_device(&device));
    CHECK(state && state == this_state());
    return NULL;
}

static void short_threads_leave_nothing(void) {
    OK(find_device(&job.device));
    for (int i = 0; i < 2000; i++) {
        pthread_t thread;
        OK(pthread_create(&thread, NULL, ask_twice, NULL));
        OK(pthread_join(thread, NULL));
    }
    void *(*interpreter)(void) = dlsym(RTLD_DEFAULT, "PyInterpreterState_Main");
    void *(*first)(void *) = dlsym(RTLD_DEFAULT, "PyInterpreterState_ThreadHead");
    void *(*next)(void *) = dlsym(RTLD_DEFAULT, "PyThreadState_Next");
    int states = 0;
    for (void *state = first(interpreter()); state; state = next(state)) states++;
    CHECK(states < 10);
}

static atomic_int rounds;

static void *keep_busy(void *unused) {
    for (struct job own = open_job("");; rounds++) run_job(own);
}

static void start_busy_thread(void) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, keep_busy, NULL));
    while (!rounds) usleep(1000);
}

static void fork_beside_a_busy_thread(void) {
    job = open_job("");
    run_job(job);
    start_busy_thread();
    for (int i = 0; i < 10; i++) {
        int status;
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            run_job(job);
            _exit(0);
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
        run_job(job);
    }
}

static void exit_beside_a_busy_thread(void) { start_busy_thread(); }

static void work_at_exit(void) {
    run_job(job);
    close_job(job);
    job = open_job("-DNOT_BUILT_BEFORE");
    run_job(job);
}

/* Registered first, so that it runs after whatever our libraries have registered. */
static void calls_from_atexit(void) {
    atexit(work_at_exit);
    job = open_job("");
    run_job(job);
}

static void floating_point_state(void) {
    const int traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_INEXACT;
    volatile float odd = 1 + 0x1p-23f, tiny = 0x1p-140f;
    float values[] = {odd, tiny, 0x1.fp127f};
    const float wanted[] = {odd * odd, tiny * odd, 0x1.fp127f * odd};
    fenv_t usual;
    fegetenv(&usual);
    feclearexcept(FE_ALL_EXCEPT);
    fesetround(FE_UPWARD);
    feenableexcept(traps);
    int enabled = fegetexcept(); /* Many Arm cores cannot trap. */
#ifdef __x86_64__
    unsigned control = __builtin_ia32_stmxcsr() | 0x8040; /* Flush subnormal numbers to zero. */
    __builtin_ia32_ldmxcsr(control);
#endif
    scale(open_job(""), values, 3, odd);
#ifdef __x86_64__
    CHECK(__builtin_ia32_stmxcsr() == control);
#endif
    CHECK(fegetround() == FE_UPWARD && fegetexcept() == enabled && !fetestexcept(FE_ALL_EXCEPT));
    fesetenv(&usual);
    CHECK(memcmp(values, wanted, sizeof values) == 0);
}

static void process_is_left_alone(void) {
    struct sigaction before[32], after;
    sigset_t blocked;
    for (int i = 1; i < 32; i++) sigaction(i, NULL, &before[i]);
    CHECK(!setvbuf(stdout, NULL, _IOLBF, 0));
    size_t variables = 0;
    while (environ[variables]) variables++;

    compute();
    int (*run_python)(const char *) = dlsym(RTLD_DEFAULT, "PyRun_SimpleString");
    int gil = ((int (*)(void))dlsym(RTLD_DEFAULT, "PyGILState_Ensure"))();
    OK(run_python("import ctypes, signal, subprocess"));
    ((void (*)(int))dlsym(RTLD_DEFAULT, "PyGILState_Release"))(gil);

    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int i = 1; i < 32; i++) {
        sigaction(i, NULL, &after);
        CHECK(after.sa_handler == before[i].sa_handler && !sigismember(&blocked, i));
    }
    CHECK(strcmp(setlocale(LC_ALL, NULL), "C") == 0);
    CHECK(__flbf(stdout));
    CHECK(environ[variables - 1] && !environ[variables]);
}

static void release_in_callback(cl_event event, cl_int status, void *called) {
    OK(clReleaseEvent(event));
    *(atomic_int *)called = status;
}

static void callback_calls_back_in(void) {
    static atomic_int seen;
    cl_int status;
    job = open_job("");
    cl_event event = clCreateUserEvent(job.context, &status);
    OK(status);
    OK(clRetainEvent(event));
    OK(clSetEventCallback(event, CL_COMPLETE, release_in_callback, &seen));
    OK(clSetUserEventStatus(event, -7));
    while (!seen) usleep(1000);
    CHECK(seen == -7);
    OK(clReleaseEvent(event));
}

static void bad_arguments(void) {
    cl_int status;
    size_t size = 1;
    job = open_job("");
    CHECK(clSetKernelArg(job.kernel, 1, (size_t)-1, &size) == CL_INVALID_ARG_SIZE);
    CHECK(clEnqueueNDRangeKernel(job.queue, job.kernel, ~0u, NULL, &size, NULL, 0, NULL, NULL) < 0);
    CHECK(!clCreateKernel(job.program, NULL, &status) && status == CL_INVALID_VALUE);
    CHECK(!clCreateKernel(job.program, "\xff", &status) && status == CL_INVALID_KERNEL_NAME);
    CHECK(!clCreateKernel(job.program, "absent", NULL));
    CHECK(clFinish((cl_command_queue)job.kernel) == CL_INVALID_COMMAND_QUEUE);
    close_job(job);
    CHECK(clRetainKernel(job.kernel) == CL_INVALID_KERNEL);
}

/* The library answers a repeated clSetKernelArg itself, but only while that is right. */
static void repeated_arguments(void) {
    cl_int status;
    size_t one = 1;
    float by = 2, wanted = 1;
    job = open_job("");
    float *shared = clSVMAlloc(job.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 4, 0), value = 1;
    cl_mem buffer = clCreateBuffer(job.context, CL_MEM_COPY_HOST_PTR, 4, &value, &status);
    cl_kernel twin = clCreateKernel(job.program, "scale", &status);
    CHECK(shared && buffer && twin);
    *shared = 1;
    for (int round = 0; round < 8; round++) {
        cl_kernel kernel = round % 4 == 3 ? twin : job.kernel;
        by = 2 + round / 2 % 2;
        OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
        OK(clSetKernelArg(kernel, 1, sizeof by, &by));
        OK(clEnqueueNDRangeKernel(job.queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL));
        wanted *= by;
        if (round == 4) OK(clSetKernelArgSVMPointer(kernel, 0, shared));
    }
    OK(clEnqueueReadBuffer(job.queue, buffer, CL_TRUE, 0, 4, &value, 0, NULL, NULL));
    CHECK(value == wanted && *shared == 1);
    for (int i = 0; i < 2; i++) CHECK(clSetKernelArg(twin, 1, 2, &by) == CL_INVALID_ARG_SIZE);
    OK(clSetKernelArg(twin, 0, sizeof buffer, &buffer));
    OK(clReleaseMemObject(buffer));
    CHECK(clSetKernelArg(twin, 0, sizeof buffer, &buffer) == CL_INVALID_MEM_OBJECT);
    OK(clSetKernelArg(twin, 1, sizeof by, &by));
    OK(clReleaseKernel(twin));
    CHECK(clSetKernelArg(twin, 1, sizeof by, &by) == CL_INVALID_KERNEL);
}

/* Hosts reap with `while (wait(NULL) > 0)`, which must not wait for a helper of ours. */
static void no_child_is_left(void) {
    compute();
    /* A process that starts a helper may be about to end. A helper itself idles for longer. */
    for (int tries = 0; waitpid(-1, NULL, WNOHANG) != -1; usleep(10000)) CHECK(tries++ < 500);
}

static void children_are_ignored(void) {
    signal(SIGCHLD, SIG_IGN);
    compute();
}

static void standard_files_are_closed(void) {
    int out = fcntl(STDOUT_FILENO, F_DUPFD, 100);
    for (int file = 0; file < 3; file++) close(file);
    compute();
    dup2(out, STDOUT_FILENO);
}

#define SCENARIO(name) \
    if (strcmp(arguments[1], #name) == 0) return name(), puts("done") < 0;

int main(int count, char **arguments) {
    SCENARIO(compute)
    SCENARIO(listing_starts_no_python)
    SCENARIO(python_is_missing)
    SCENARIO(threads_race_the_first_call)
    SCENARIO(short_threads_leave_nothing)
    SCENARIO(fork_beside_a_busy_thread)
    SCENARIO(exit_beside_a_busy_thread)
    SCENARIO(calls_from_atexit)
    SCENARIO(floating_point_state)
    SCENARIO(process_is_left_alone)
    SCENARIO(callback_calls_back_in)
    SCENARIO(bad_arguments)
    SCENARIO(repeated_arguments)
    SCENARIO(no_child_is_left)
    SCENARIO(children_are_ignored)
    SCENARIO(standard_files_are_closed)
    return 2;
}
