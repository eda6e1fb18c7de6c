// The kernels of `lanewise check-device`. kernels.py has what each must yield.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void answer(global int *out) { *out = 42; }

kernel void count(global int *out) { out[get_global_id(0)] += get_group_id(0) + 1; }

kernel void identify(global int *out) {
    int code = 0;
    for (int d = 0; d < 3; d++) code = code * 1000 + get_global_id(d) * 10 + get_local_id(d);
    out[get_global_linear_id()] = code;
}

constant int PRIMES[] = {2, 3, 5, 7, 11, 13, 17, 19};
global int total = 100;
global int *global to_total = &total;

kernel void add_prime(global int *index) { *to_total += PRIMES[*index]; }
kernel void get_total(global int *out) { *out = total; }

kernel void scalars(char a, ushort b, int c, long d, float e, double f, global double *out) {
    out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e, out[5] = f;
}

typedef struct {
    char tag;
    long values[40];
} Record;

kernel void aggregates(int4 vector, Record record, global long *out) {
    int i = get_global_id(0);
    out[i] = record.tag + record.values[i] * vector[i % 4];
}

kernel void follow(global int *global *list) { *list[get_global_id(0)] += 1; }

kernel void reverse(global int *data, local int *given) {
    local int declared[64];
    int i = get_local_id(0);
    declared[i] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    given[i] = 2 * declared[63 - i];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = given[(i + 1) % 64];
}

kernel void keep_private(global int *data) {
    int kept[2000];
    for (int k = 0; k < 2000; k++) kept[k] = k * get_global_id(0);
    barrier(CLK_GLOBAL_MEM_FENCE);
    data[get_global_id(0)] = kept[data[get_global_id(0)]];
}

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void collect(global int *data) {
    int x = data[get_global_id(0)];
    data[get_global_id(0)] = work_group_reduce_add(x) - sub_group_broadcast(x, 0);
}

kernel void stage(global const int *in, global int *out) {
    local int tile[32];
    size_t start = get_group_id(0) * 64;
    event_t copied = async_work_group_strided_copy(tile, in + start, 32, 2, 0);
    wait_group_events(1, &copied);
    tile[get_local_id(0)] += 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    copied = async_work_group_copy(out + start / 2, tile, 32, 0);
    wait_group_events(1, &copied);
}

kernel void contend(global int *counts, global long *sum, int rounds) {
    for (int k = 0; k < rounds; k++) {
        atomic_inc(counts);
        atom_add(sum, 1l << 32);
        int seen = counts[1], before;
        while ((before = atomic_cmpxchg(counts + 1, seen, seen + 1)) != seen) seen = before;
    }
}

kernel void tally(global int *out) {
    local int sum;
    if (get_local_id(0) == 0) sum = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&sum, get_local_id(0));
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = sum;
}

#define MATHS(T)                                                                  \
    kernel void maths_##T(global const double *in, global double *out) {          \
        T x = in[get_global_id(0)];                                               \
        out += 6 * get_global_id(0);                                              \
        out[0] = sqrt(x), out[1] = exp(x), out[2] = sin(x), out[3] = 1 / x;       \
        out[4] = floor(x), out[5] = fma(x, x, x);                                 \
    }
MATHS(float)
MATHS(double)
MATHS(half)

kernel void greet(int number) { printf("%s %d %.2f %v2d\n", "hello", number, 1.5f, (int2)(3, 4)); }

kernel void blend(read_only image2d_t in, write_only image2d_t out) {
    const sampler_t linear = CLK_FILTER_LINEAR | CLK_ADDRESS_CLAMP_TO_EDGE;
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, read_imagef(in, linear, convert_float2(at) + (float2)(1.0f, 0.5f)));
}
