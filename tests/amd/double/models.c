// The double cannot run machine code. DOUBLE_KERNEL names the model that runs in its place, on the
// work-items and arguments that the packet describes. By default, that is the self-test's kernel.
#include "double.h"

struct arguments {
    struct header header;
    int *data, number;
};

static void prove(const struct arguments *given, const uint64_t *at, int inside, int wave) {
    int item = at[1] * given->header.global_size[0] + at[0], factor = given->number;
    int *out = given->data + 1 + 6 * item;
    given->data[0] += item;
    out[0] = (at[0] + given->header.offset[0]) * 100 + at[1] + given->header.offset[1];
    out[1] = (item - inside + 127 - inside) * factor;
    out[2] = inside + factor + item;
    out[3] = item - inside % wave + 17;
    out[4] = item * factor;
    out[5] = inside * factor;
}

void run_kernel(const hsa_kernel_dispatch_packet_t *packet, int agent) {
    const char *model = getenv("DOUBLE_KERNEL") ?: "prove";
    const struct arguments *given = packet->kernarg_address;
    const struct header *header = &given->header;
    const uint64_t *size = header->local_size, *last = header->last_block;
    uint64_t blocks = (last[0] + 1) * (last[1] + 1) * (last[2] + 1);
    find(given->data, sizeof *given->data, agent);
    if (!strcmp(model, "count")) {  // Threads.
        *(uint64_t *)given->data +=
            (uint64_t)packet->grid_size_x * packet->grid_size_y * packet->grid_size_z;
    } else if (!strcmp(model, "note")) {  // Which code runs.
        ((uint64_t *)given->data)[++*(uint64_t *)given->data] = packet->kernel_object;
    } else if (!strcmp(model, "fetch")) {  // The first of the program's variables.
        *given->data = **(int **)header->variables;
    } else {
        int wave = ((struct descriptor *)packet->kernel_object)->properties & WAVE_32 ? 32 : 64;
        int items = packet->workgroup_size_x * packet->workgroup_size_y;
        for (uint64_t thread = 0; thread < blocks * items; thread++) {
            uint64_t at[3], block = thread / items, inside = thread % items;
            for (int d = 0; d < 3; block /= last[d] + 1, inside /= size[d], d++)
                at[d] =
                    (header->first_block[d] + block % (last[d] + 1)) * header->enqueued_size[d] +
                    inside % size[d];
            int *cell = given->data +
                        (at[2] * header->global_size[1] + at[1]) * header->global_size[0] + at[0];
            if (!strcmp(model, "mix"))
                *cell = *cell * 3u + given->number;
            else
                prove(given, at, thread % items, wave);
        }
    }
}
