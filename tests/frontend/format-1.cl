kernel void k(global int *out) {
    local int shared[4];
    int i = get_local_id(0);
    shared[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = i < 3 ? 100 / shared[3 - i] : convert_int_rte(sqrt(49.0f));
    if (i == 0) printf("%s %d\n", "format", 1);
}
