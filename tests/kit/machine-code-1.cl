constant int primes[] = {2, 3, 5, 7};
kernel void scale(global int *x, local int *t, int by) {
    int i = get_local_id(0);
    t[i] = x[get_global_id(0)] * by + primes[i & 3];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_global_id(0)] = t[get_local_size(0) - 1 - i];
    if (get_global_id(0) == 0) printf("hi %d\n", by);
}
