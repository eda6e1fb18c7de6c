// What the double of ROCr shares with the models that stand in for its GPUs' kernels.
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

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

void run_kernel(const hsa_kernel_dispatch_packet_t *packet, const char *chip);
