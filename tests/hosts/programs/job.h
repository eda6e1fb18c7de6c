/* A small OpenCL job, shared by the C, C++ and Java hosts. A failed check ends the process. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CHECK(condition)                                                        \
    do {                                                                        \
        if (!(condition)) {                                                     \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
            _exit(1);                                                           \
        }                                                                       \
    } while (0)
#define OK(call) CHECK((call) == CL_SUCCESS)

struct job {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    cl_kernel kernel;
};

static inline cl_int find_device(cl_device_id *device) {
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    return clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, device, NULL);
}

static inline struct job open_job(const char *options) {
    const char *source = "kernel void scale(global float *x, float by) {"
                         "    x[get_global_id(0)] *= by;"
                         "}";
    struct job job;
    cl_int status;
    OK(find_device(&job.device));
    job.context = clCreateContext(NULL, 1, &job.device, NULL, NULL, &status);
    OK(status);
    job.queue = clCreateCommandQueueWithProperties(job.context, job.device, NULL, &status);
    OK(status);
    job.program = clCreateProgramWithSource(job.context, 1, &source, NULL, &status);
    OK(status);
    OK(clBuildProgram(job.program, 0, NULL, options, NULL, NULL));
    job.kernel = clCreateKernel(job.program, "scale", &status);
    OK(status);
    return job;
}

static inline void scale(struct job job, float *values, size_t count, float by) {
    cl_int status;
    size_t bytes = count * sizeof *values;
    cl_mem buffer = clCreateBuffer(job.context, CL_MEM_COPY_HOST_PTR, bytes, values, &status);
    OK(status);
    OK(clSetKernelArg(job.kernel, 0, sizeof buffer, &buffer));
    OK(clSetKernelArg(job.kernel, 1, sizeof by, &by));
    OK(clEnqueueNDRangeKernel(job.queue, job.kernel, 1, NULL, &count, NULL, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(job.queue, buffer, CL_TRUE, 0, bytes, values, 0, NULL, NULL));
    OK(clReleaseMemObject(buffer));
}

/* Large enough that the worker threads take part. */
static inline void run_job(struct job job) {
    enum { COUNT = 1 << 20 };
    float *values = (float *)malloc(COUNT * sizeof *values);
    for (int i = 0; i < COUNT; i++) values[i] = i;
    scale(job, values, COUNT, 3);
    for (int i = 0; i < COUNT; i++) CHECK(values[i] == 3.0f * i);
    free(values);
}

static inline void close_job(struct job job) {
    OK(clFinish(job.queue));
    OK(clReleaseKernel(job.kernel));
    OK(clReleaseProgram(job.program));
    OK(clReleaseCommandQueue(job.queue));
    OK(clReleaseContext(job.context));
}
