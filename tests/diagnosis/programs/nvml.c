/* NVIDIA's management library, with one GPU that has no fan. The layouts are those of nvml.h. */
#include <string.h>

enum { NOT_SUPPORTED = 3, CLOCK_SM = 1, CLOCK_MEM = 2 };
struct pci { char legacy[16]; unsigned domain, bus, device; };
struct memory { unsigned version; unsigned long long total, reserved, free, used; };

int nvmlInitWithFlags(unsigned flags) { return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { return *count = 1, 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **gpu) { return *gpu = "gpu", 0; }
int nvmlDeviceGetName(void *gpu, char *name, unsigned room) { return !strcpy(name, "NVIDIA Mock"); }
int nvmlDeviceGetPciInfo_v3(void *gpu, struct pci *pci) { return pci->bus = 0x3b, 0; }
int nvmlDeviceGetUtilizationRates(void *gpu, unsigned *rates) { return rates[0] = 0, rates[1] = 9, 0; }
int nvmlDeviceGetTemperature(void *gpu, int sensor, unsigned *value) { return *value = 61, 0; }
int nvmlDeviceGetFanSpeed(void *gpu, unsigned *value) { return NOT_SUPPORTED; }
int nvmlDeviceGetPowerUsage(void *gpu, unsigned *value) { return *value = 123500, 0; }
int nvmlDeviceGetEnforcedPowerLimit(void *gpu, unsigned *value) { return *value = 700000, 0; }

int nvmlDeviceGetMemoryInfo_v2(void *gpu, struct memory *memory) {
    *memory = (struct memory){memory->version, 80ull << 30, 1 << 29, 1 << 20, 3ull << 30};
    return 0;
}

int nvmlDeviceGetClockInfo(void *gpu, int clock, unsigned *value) {
    return *value = clock == CLOCK_SM ? 1980 : clock == CLOCK_MEM ? 2619 : 1, 0;
}
