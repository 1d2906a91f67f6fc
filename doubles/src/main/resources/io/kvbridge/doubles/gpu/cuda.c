/* A stand-in for libcuda.so.1, compiled against the real cuda.h. */
#include "device.h"

#include <cuda.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const uint64_t pointer_bits = 0;
const char *const default_name = "Simulated CUDA GPU", *const default_pci_id = "10de:0001";

struct CUctx_st {
    int holders;
};
struct CUevent_st {
    int device;
    struct marker *marker;
};
struct handle {
    pid_t pid;
    int descriptor, device;
    ino_t inode;
    size_t bytes;
};

/* A handle that a context has open. Opening it again gives the same pointer, and takes one more close. */
static struct opened {
    struct opened *next;
    ino_t inode;
    int device, count;
    CUdeviceptr address;
} *all_opened;

static struct CUctx_st contexts[MAX_DEVICES];
static bool started;
static __thread CUcontext stack[16];
static __thread int depth;
static __thread CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

#define REQUIRE(condition, error) \
    if (!(condition)) return CUDA_ERROR_##error
#define STARTED \
    LOCKED; \
    REQUIRE(started, NOT_INITIALIZED)
#define ON_DEVICE(device) \
    STARTED; \
    REQUIRE(device >= 0 && device < knobs.devices, INVALID_DEVICE)
/* Defines `current`. A call that queues work reports an injected error only after it has. */
#define QUEUEING \
    STARTED; \
    if (depth == 0 || stack[depth - 1]->holders == 0) { \
        violation("a call came with no live context"); \
        return CUDA_ERROR_INVALID_CONTEXT; \
    } \
    REQUIRE(!knobs.lost, LAUNCH_FAILED); \
    __attribute__((unused)) int current = (int) (stack[depth - 1] - contexts)
#define QUEUED return injected(__func__) ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS
#define IN_CONTEXT \
    QUEUEING; \
    REQUIRE(!injected(__func__), UNKNOWN)
/* Some thread of an engine may always be capturing a graph. */
#define UNSAFE_IN_CAPTURE \
    if (capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED) violation("a call would have ruined another thread's capture")
#define OWN_STREAM(handle) \
    struct stream *stream = (struct stream *) handle; \
    REQUIRE((uintptr_t) stream > 2 && stream->device == current && !stream->destroyed, INVALID_HANDLE)

CUresult cuInit(unsigned flags) {
    LOCKED;
    REQUIRE(flags == 0, INVALID_VALUE);
    REQUIRE(!injected(__func__), STUB_LIBRARY);
    REQUIRE(knobs.devices > 0, NO_DEVICE);
    started = true;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
    *name = error == CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY"
          : error == CUDA_ERROR_LAUNCH_FAILED ? "CUDA_ERROR_LAUNCH_FAILED"
          : error == CUDA_ERROR_INVALID_VALUE ? "CUDA_ERROR_INVALID_VALUE" : NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDriverGetVersion(int *version) {
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    STARTED;
    *count = (int) knobs.devices;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    ON_DEVICE(ordinal);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int bytes, CUdevice device) {
    ON_DEVICE(device);
    snprintf(name, bytes, "%s", text_setting("name", default_name));
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *address, int bytes, CUdevice device) {
    ON_DEVICE(device);
    snprintf(address, bytes, "0000:F%d:00.0", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    ON_DEVICE(device);
    *bytes = knobs.memory_bytes;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    ON_DEVICE(device);
    REQUIRE(!injected(__func__), UNKNOWN);
    unsigned vendor, model;
    int major = 0, minor = 0;
    pci_id(&vendor, &model);
    sscanf(text_setting("compute_capability", "9.0"), "%d.%d", &major, &minor);
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = major; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = minor; break;
    case CU_DEVICE_ATTRIBUTE_GPU_PCI_DEVICE_ID: *value = (int) (model << 16 | vendor); break;
    case CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED: *value = !knobs.no_dma_buf; break;
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS: *value = CU_FLUSH_GPU_DIRECT_RDMA_WRITES_OPTION_HOST; break;
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING:
        *value = knobs.needs_flush ? CU_GPU_DIRECT_RDMA_WRITES_ORDERING_NONE : CU_GPU_DIRECT_RDMA_WRITES_ORDERING_OWNER;
        break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
    ON_DEVICE(peer);
    *can = device != peer && !knobs.no_peer_access;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    ON_DEVICE(device);
    *context = &contexts[device];
    contexts[device].holders++;
    knobs.live++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    ON_DEVICE(device);
    REQUIRE(contexts[device].holders > 0, INVALID_CONTEXT);
    knobs.live--;
    if (--contexts[device].holders == 0) {
        for (int other = 0; other < MAX_DEVICES; other++) peer_access[device][other] = peer_access[other][device] = false;
    }
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
    REQUIRE(depth < 16, INVALID_VALUE);
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    REQUIRE(depth > 0, INVALID_CONTEXT);
    *context = stack[--depth];
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    CUstreamCaptureMode old = capture_mode;
    capture_mode = *mode;
    *mode = old;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    IN_CONTEXT;
    knobs.ruined_captures += knobs.capturing;
    REQUIRE(!knobs.capturing, STREAM_CAPTURE_UNSUPPORTED);
    wait_until_idle();
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
    IN_CONTEXT;
    REQUIRE(flags == 0 && !knobs.no_peer_access, PEER_ACCESS_UNSUPPORTED);
    REQUIRE(!peer_access[current][peer - contexts], PEER_ACCESS_ALREADY_ENABLED);
    peer_access[current][peer - contexts] = true;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) {
    IN_CONTEXT;
    *least = 0;
    *greatest = -5;
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *free_bytes, size_t *total) {
    IN_CONTEXT;
    *total = knobs.memory_bytes;
    *free_bytes = *total - allocated_bytes(current);
    return CUDA_SUCCESS;
}

static CUresult give(struct region *region, CUdeviceptr *address) {
    UNSAFE_IN_CAPTURE;
    REQUIRE(region, OUT_OF_MEMORY);
    *address = region->address;
    return CUDA_SUCCESS;
}

/* Like the real calls, it waits for all work first. */
static CUresult take_back(CUdeviceptr address, enum kind kind) {
    wait_until_idle();
    struct region *region = region_at(address);
    if (!region || region->address != address || region->kind != kind) {
        violation("something was freed that is no such allocation");
        return CUDA_ERROR_INVALID_VALUE;
    }
    release(region);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    IN_CONTEXT;
    return give(allocate(PLAIN, current, bytes), address);
}

CUresult cuMemFree(CUdeviceptr address) {
    IN_CONTEXT;
    return take_back(address, PLAIN);
}

CUresult cuMemHostAlloc(void **address, size_t bytes, unsigned flags) {
    IN_CONTEXT;
    REQUIRE(flags & CU_MEMHOSTALLOC_PORTABLE, INVALID_VALUE);
    return give(allocate(PINNED, current, bytes), (CUdeviceptr *) address);
}

CUresult cuMemFreeHost(void *address) {
    IN_CONTEXT;
    return take_back((CUdeviceptr) address, PINNED);
}

CUresult cuMemHostRegister(void *address, size_t bytes, unsigned flags) {
    IN_CONTEXT;
    REQUIRE(flags == (CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP), INVALID_VALUE);
    REQUIRE(pin(address, bytes), HOST_MEMORY_ALREADY_REGISTERED);
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *address) {
    IN_CONTEXT;
    return take_back((CUdeviceptr) address, PINNED);
}

CUresult cuMemGetAddressRange(CUdeviceptr *base, size_t *bytes, CUdeviceptr address) {
    IN_CONTEXT;
    struct region *region = region_at(address);
    REQUIRE(region, NOT_FOUND);
    *base = region->address;
    *bytes = region->bytes;
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **answers, CUdeviceptr address) {
    IN_CONTEXT;
    struct region none = {.kind = PIECEWISE, .device = CU_DEVICE_INVALID}, *is = region_at(address) ?: &none;
    for (unsigned i = 0; i < count; i++) {
        void *to = answers[i];
        switch (attributes[i]) {
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
            *(unsigned *) to = is == &none ? 0 : is->kind == PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
            break;
        case CU_POINTER_ATTRIBUTE_IS_MANAGED: *(unsigned *) to = is->kind == MANAGED; break;
        case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *(int *) to = is->device; break;
        case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE: *(bool *) to = is->kind == PLAIN; break;
        case CU_POINTER_ATTRIBUTE_CONTEXT: *(CUcontext *) to = is->kind == PIECEWISE ? NULL : &contexts[is->device]; break;
        case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: *(CUdeviceptr *) to = is == &none ? 0 : address; break;
        case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: *(CUdeviceptr *) to = is->range_address; break;
        case CU_POINTER_ATTRIBUTE_RANGE_SIZE: *(size_t *) to = is->range_bytes; break;
        default: return CUDA_ERROR_INVALID_VALUE;
        }
    }
    return CUDA_SUCCESS;
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr address) {
    IN_CONTEXT;
    REQUIRE(region_at(address) && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS && *(const unsigned *) value == 1, INVALID_VALUE);
    REQUIRE(region_at(address)->kind != PIECEWISE, NOT_SUPPORTED);
    return CUDA_SUCCESS;
}

CUresult cuMemGetHandleForAddressRange(void *descriptor, CUdeviceptr address, size_t bytes, CUmemRangeHandleType type,
                                       unsigned long long flags) {
    IN_CONTEXT;
    REQUIRE(!knobs.no_dma_buf && type == CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD && flags == 0, NOT_SUPPORTED);
    REQUIRE((address | bytes) % 4096 == 0 && cpu_pointer(address, bytes), INVALID_VALUE);
    struct region *region = region_at(address);
    /* A memfd cannot be cut, so it is opened again at the position where the range starts. */
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", region->descriptor);
    int opened = open(path, O_RDWR | O_CLOEXEC);
    REQUIRE(opened >= 0, OPERATING_SYSTEM);
    lseek(opened, (off_t) (region->descriptor_offset + address - region->address), SEEK_SET);
    *(int *) descriptor = opened;
    return CUDA_SUCCESS;
}

CUresult cuFlushGPUDirectRDMAWrites(CUflushGPUDirectRDMAWritesTarget target, CUflushGPUDirectRDMAWritesScope scope) {
    IN_CONTEXT;
    REQUIRE(target == CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX && scope >= CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_OWNER, INVALID_VALUE);
    knobs.flushes++;
    return CUDA_SUCCESS;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address) {
    IN_CONTEXT;
    struct region *region = region_at(address);
    struct stat file;
    REQUIRE(!knobs.no_ipc && region && region->kind == PLAIN && fstat(region->descriptor, &file) == 0, INVALID_VALUE);
    /* As with the real call, a pointer into an allocation gives the handle of its base. */
    struct handle fields = {getpid(), region->descriptor, region->device, file.st_ino, region->bytes};
    memset(handle, 0, sizeof *handle);
    memcpy(handle, &fields, sizeof fields);
    return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags) {
    IN_CONTEXT;
    struct handle fields;
    struct stat file;
    char path[48];
    memcpy(&fields, &handle, sizeof fields);
    REQUIRE(flags == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS && !knobs.no_ipc_open, INVALID_VALUE);
    REQUIRE(fields.pid != getpid(), INVALID_CONTEXT);
    REQUIRE(fields.device == current || !knobs.no_peer_access, PEER_ACCESS_UNSUPPORTED);
    snprintf(path, sizeof path, "/proc/%d/fd/%d", fields.pid, fields.descriptor);
    REQUIRE(stat(path, &file) == 0 && file.st_ino == fields.inode, INVALID_HANDLE);
    struct opened *opened = all_opened;
    while (opened && !(opened->inode == fields.inode && opened->device == current)) opened = opened->next;
    if (!opened) {
        CUresult result = give(import(current, open(path, O_RDWR | O_CLOEXEC), fields.bytes), address);
        if (result != CUDA_SUCCESS) return result;
        opened = new_object(sizeof *opened);
        *opened = (struct opened) {all_opened, fields.inode, current, 0, *address};
        all_opened = opened;
    }
    opened->count++;
    *address = opened->address;
    return CUDA_SUCCESS;
}

/* It does not wait for work in flight. */
CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
    IN_CONTEXT;
    struct opened **link = &all_opened;
    while (*link && (*link)->address != address) link = &(*link)->next;
    struct opened *opened = *link;
    REQUIRE(opened && opened->device == current, INVALID_VALUE);
    if (--opened->count == 0) {
        *link = opened->next;
        free_object(opened);
        release(region_at(address));
    }
    return CUDA_SUCCESS;
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
    IN_CONTEXT;
    if (flags != CU_STREAM_NON_BLOCKING) violation("a stream would wait for the engine's default stream");
    *stream = (CUstream) new_stream(current, true);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream handle) {
    IN_CONTEXT;
    OWN_STREAM(handle);
    destroy_stream(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream handle) {
    IN_CONTEXT;
    OWN_STREAM(handle);
    return stream->first ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status) {
    IN_CONTEXT;
    *status = knobs.capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags) {
    IN_CONTEXT;
    OWN_STREAM(handle);
    REQUIRE(event && flags == 0, INVALID_HANDLE);
    if (event->marker) enqueue(stream, (struct command) {.what = WAIT, .marker = event->marker});
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    IN_CONTEXT;
    *event = new_object(sizeof **event);
    (*event)->device = current;
    return CUDA_SUCCESS;
}

/* One that fails leaves the event as it was, and so reading as done. */
CUresult cuEventRecord(CUevent event, CUstream handle) {
    IN_CONTEXT;
    REQUIRE(event->device == current, INVALID_HANDLE);
    /* Nothing here queues work on a default stream. */
    if ((uintptr_t) handle <= 2) return CUDA_SUCCESS;
    OWN_STREAM(handle);
    drop_marker(event->marker);
    event->marker = new_marker();
    enqueue(stream, (struct command) {.what = BARRIER, .marker = event->marker});
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event) {
    IN_CONTEXT;
    UNSAFE_IN_CAPTURE;
    return !event->marker || event->marker->done || knobs.early_events ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventDestroy(CUevent event) {
    IN_CONTEXT;
    drop_marker(event->marker);
    free_object(event);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream handle) {
    QUEUEING;
    OWN_STREAM(handle);
    enqueue(stream, (struct command) {.what = COPY, .from = from, .to = to, .bytes = bytes});
    QUEUED;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    IN_CONTEXT;
    REQUIRE(strstr(image, ".visible .entry copy_pieces("), INVALID_PTX);
    *module = new_object(sizeof(int));
    *(int *) *module = current;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    IN_CONTEXT;
    REQUIRE(strcmp(name, "copy_pieces") == 0, NOT_FOUND);
    *function = (CUfunction) module;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
    IN_CONTEXT;
    free_object(module);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned groups, unsigned groups_y, unsigned groups_z, unsigned threads,
                        unsigned threads_y, unsigned threads_z, unsigned shared_bytes, CUstream handle,
                        void **parameters, void **extra) {
    QUEUEING;
    OWN_STREAM(handle);
    REQUIRE(*(int *) function == current, INVALID_HANDLE);
    REQUIRE(groups > 0 && threads - 1 < 1024 && groups_y * groups_z * threads_y * threads_z == 1 && !extra, INVALID_VALUE);
    enqueue(stream, (struct command) {.what = KERNEL, .from = *(CUdeviceptr *) parameters[0], .groups = groups, .threads = threads});
    QUEUED;
}
