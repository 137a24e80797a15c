/* Stand-in libcuda.so.1 for tests. It runs no PTX: it knows the two kernels of `doctor --prove` by name.
 * Its devices are those of $CUDA_VISIBLE_DEVICES, or else those that the stand-in hook granted the
 * container. The clocks are locked while $FAKE_COUNTERS.locked exists.
 * Under the stand-in profiler, a launch takes the counters, locks the clocks, and is recorded.
 * Large blocks of memory are only counted, on the first device, in the folder $FAKE_CUDA_MEMORY. Each process locks
 * its own entry there, which shows its pid across containers and lapses when it ends.
 * $FAKE_FAULTS may hold: all-visible (it sees $FAKE_CUDA_DEVICES), wrong-sum, keeps-counters. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
typedef unsigned long long u64;
#define CARD_MIB 23034ULL
enum { OK, INVALID, OUT_OF_MEMORY, NOT_INITIALIZED, LARGE = 1 << 20, NO_DEVICE = 100, BAD_PTX = 218, NOT_FOUND = 500, FREE_MHZ = 2040, LOCKED_MHZ = 795 };
static char uuids[16][64];
static int count, counters = -1;
static u64 held;
static const char *variable(const char *name) { return getenv(name) ? getenv(name) : ""; }
static int fault(const char *name) { return strstr(variable("FAKE_FAULTS"), name) != NULL; }
int cuInit(unsigned flags) {
    char text[4096] = "";
    FILE *granted = fopen("/run/fake-gpu.json", "r");
    if (fault("all-visible")) strcpy(text, variable("FAKE_CUDA_DEVICES"));
    else if (getenv("CUDA_VISIBLE_DEVICES")) strcpy(text, variable("CUDA_VISIBLE_DEVICES"));
    else if (granted) fread(text, 1, sizeof text - 1, granted);
    count = 0;
    for (char *word = strtok(text, ",\""); word && count < 16; word = strtok(NULL, ",\""))
        if (!strncmp(word, "GPU-", 4) || !strncmp(word, "MIG-", 4)) snprintf(uuids[count++], 64, "%s", word + 4);
    return count ? OK : NO_DEVICE;
}
int cuDriverGetVersion(int *version) { *version = 13020; return OK; }
int cuGetErrorName(int error, const char **name) {
    *name = error == NO_DEVICE ? "CUDA_ERROR_NO_DEVICE" : error == OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR";
    return OK;
}
int cuDeviceGetCount(int *n) { *n = count; return OK; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return ordinal < count ? OK : INVALID; }
int cuDeviceGetUuid_v2(unsigned char *uuid, int device) {
    char *digits = uuids[device];
    for (int i = 0; i < 16; i++, digits += 2) if (sscanf(digits += *digits == '-', "%2hhx", uuid + i) != 1) return INVALID;
    return OK;
}
int cuDevicePrimaryCtxRetain(void **context, int device) { *context = uuids; return OK; }
int cuDevicePrimaryCtxRelease_v2(int device) { return OK; }
int cuCtxSetCurrent(void *context) { return context == uuids ? OK : INVALID; }
int cuCtxSynchronize(void) { return OK; }
int cuModuleLoadData(char **module, const char *ptx) { *module = strdup(ptx); return strstr(ptx, ".entry") ? OK : BAD_PTX; }
int cuModuleGetFunction(char **function, char *module, const char *name) { *function = strdup(name); return strstr(module, name) ? OK : NOT_FOUND; }
int cuCtxGetCurrent(void **context) { *context = uuids; return count ? OK : NOT_INITIALIZED; }
/* Sets what this process holds, in the file that the stand-in for NVML reads. Returns whether it fits. */
static int hold(u64 bytes) {
    static int file = -1, place;
    char path[4096];
    snprintf(path, sizeof path, "%s/GPU-%s", variable("FAKE_CUDA_MEMORY"), uuids[0]);
    if (file < 0) {
        mode_t mask = umask(0);
        file = open(path, O_CREAT | O_RDWR | O_CLOEXEC, 0666);
        umask(mask);
        while (place < 64 && fcntl(file, F_SETLK, &(struct flock){F_WRLCK, SEEK_SET, place * 8, 8})) place++;
        pwrite(file, &held, 8, place * 8);
    }
    u64 total = bytes, other;
    for (int i = 0; i < 64; i++) {
        struct flock lock = {F_WRLCK, SEEK_SET, i * 8, 8};
        if (!fcntl(file, F_GETLK, &lock) && lock.l_type != F_UNLCK && pread(file, &other, 8, i * 8) == 8) total += other;
    }
    if (bytes > held && total > CARD_MIB << 20) return 0;
    held = bytes;
    return pwrite(file, &bytes, 8, place * 8) == 8;
}
int cuMemAlloc_v2(u64 **pointer, size_t size) {
    u64 counted = size >= LARGE && getenv("FAKE_CUDA_MEMORY") ? size : 0;
    if (counted && !hold(held + counted)) return OUT_OF_MEMORY;
    *pointer = calloc(1, 8 + (counted ? 0 : size));
    *(*pointer)++ = counted;
    return OK;
}
int cuMemFree_v2(u64 *pointer) { if (*--pointer) hold(held - *pointer); free(pointer); return OK; }
int cuMemcpyDtoH_v2(void *host, void *device, size_t size) { memcpy(host, device, size); return OK; }
int cuLaunchKernel(char *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                   unsigned shared, void *stream, void **parameters, void **extra) {
    char locked[4096];
    u64 *out = *(u64 **)parameters[0], argument = *(u64 *)parameters[1];
    snprintf(locked, sizeof locked, "%s.locked", variable("FAKE_COUNTERS"));
    if (getenv("FAKE_LAUNCHES")) {
        if (counters < 0) counters = open(variable("FAKE_COUNTERS"), O_CREAT | O_RDWR, 0666);
        int busy = flock(counters, LOCK_EX | LOCK_NB);
        if (!busy && getenv("FAKE_LOCKS_CLOCKS")) close(open(locked, O_CREAT | O_RDWR, 0666));
        FILE *launches = fopen(getenv("FAKE_LAUNCHES"), "a");
        fprintf(launches, "%s\n", busy ? "busy" : function);
        fclose(launches);
    }
    if (strstr(function, "spin")) {
        usleep(argument / 1000);
        out[0] = argument * (access(locked, F_OK) ? FREE_MHZ : LOCKED_MHZ) / 1000;
        out[1] = argument;
    } else for (u64 i = 0; i < gx * bx; i++) out[i] = i * i + argument + fault("wrong-sum");
    if (counters >= 0 && !fault("keeps-counters")) flock(counters, LOCK_UN);
    return OK;
}
