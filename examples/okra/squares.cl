kernel void run(global float *out, global const float *in) {
    size_t i = get_global_id(0);
    out[i] = in[i] * in[i];
}
