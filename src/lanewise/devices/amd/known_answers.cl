// What a card must get right before it is offered. known_answers.py has the answers.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

__attribute__((intel_reqd_sub_group_size(WAVE)))
kernel void prove(global int *out, int factor) {
    local int tile[128];
    int kept[300];
    int item = get_global_linear_id(), inside = get_local_linear_id();
    for (int k = 0; k < 300; k++) kept[k] = k + item;
    tile[inside] = item * factor;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(out, item);
    out += 1 + 6 * item;
    out[0] = get_global_id(0) * 100 + get_global_id(1);
    out[1] = tile[127 - inside];
    out[2] = kept[inside + factor];
    out[3] = sub_group_broadcast(item, 17);
    out[4] = (0x1p40 + item) * factor - 0x1p40 * factor;
    out[5] = (half)inside * (half)factor;
}
