/* A Level Zero driver for the real loader to load, compiled against the real headers. */
#include "device.h"

#include <fcntl.h>
#include <level_zero/ze_ddi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

const uint64_t pointer_bits = 0xffff800000000000;
const char *const default_name = "Simulated Level Zero GPU", *const default_pci_id = "8086:0001";

#define COMPUTE_GROUP 1
#define MAX_ALLOCATION_BYTES (1L << 30)
#define SPIRV_MAGIC 0x07230203
#define TABLE_BYTES (4096 * 24)

/* Newer than the headers. */
#define SYSTEM_MEMORY_TYPE 0x00020037
struct system_memory {
    ze_base_desc_t head;
    void *address;
    uint64_t bytes;
};

struct _ze_event_pool_handle_t {
    uint32_t count;
    bool used[];
};
struct _ze_event_handle_t {
    struct marker *marker;
};
struct _ze_kernel_handle_t {
    uint64_t table;
    uint32_t threads, indirect;
};

static char the_driver, the_context, devices[MAX_DEVICES];
static struct sigaction displaced;
/* Like Intel's driver, it keeps memory that was freed, and goes on answering for it. */
static struct region kept;

#define REQUIRE(condition, error) \
    if (!(condition)) return ZE_RESULT_ERROR_##error
/* A call that queues work reports an injected error only after it has. */
#define QUEUEING \
    LOCKED; \
    REQUIRE(!knobs.lost, DEVICE_LOST)
#define QUEUED(name) return injected("ze" #name) ? ZE_RESULT_ERROR_UNKNOWN : ZE_RESULT_SUCCESS
#define CALL(name) \
    QUEUEING; \
    REQUIRE(!injected("ze" #name), UNKNOWN)
#define IN_CONTEXT(name) \
    CALL(name); \
    REQUIRE((char *) context == &the_context, INVALID_ARGUMENT)
#define TYPED(pointer, type) REQUIRE((pointer)->stype == ZE_STRUCTURE_TYPE_##type, INVALID_ENUMERATION)

int ordinal(ze_device_handle_t device) {
    return (int) ((char *) device - devices);
}

static void *extension(const void *chain, ze_structure_type_t type) {
    const ze_base_desc_t *link = chain;
    while (link && link->stype != type) link = link->pNext;
    return (void *) link;
}

static void on_fault(int signal, siginfo_t *fault, void *context) {
    displaced.sa_sigaction(signal, fault, context);
}

static ze_result_t init(ze_init_flags_t flags) {
    /* Loaded without the shim, nothing would label its results simulated. */
    REQUIRE(text_setting("marked", NULL), UNINITIALIZED);
    /* Like Intel's driver, it puts its own handler in front of the JVM's, once. */
    if (!displaced.sa_sigaction) {
        sigaction(SIGSEGV, NULL, &displaced);
        sigaction(SIGSEGV, &(struct sigaction) {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    }
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_drivers(uint32_t *count, ze_driver_handle_t *drivers) {
    if (drivers) drivers[0] = (ze_driver_handle_t) &the_driver;
    *count = 1;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t driver_properties(ze_driver_handle_t driver, ze_driver_properties_t *properties) {
    TYPED(properties, DRIVER_PROPERTIES);
    properties->driverVersion = 1;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t driver_extensions(ze_driver_handle_t driver, uint32_t *count, ze_driver_extension_properties_t *all) {
    *count = !knobs.old_runtime;
    if (all && *count) strcpy(all->name, "ZE_extension_external_memmap_sysmem");
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_devices(ze_driver_handle_t driver, uint32_t *count, ze_device_handle_t *all) {
    LOCKED;
    if (*count == 0 || *count > knobs.devices) *count = (uint32_t) knobs.devices;
    for (uint32_t i = 0; all && i < *count; i++) all[i] = (ze_device_handle_t) &devices[i];
    return ZE_RESULT_SUCCESS;
}

static ze_result_t device_properties(ze_device_handle_t device, ze_device_properties_t *properties) {
    TYPED(properties, DEVICE_PROPERTIES);
    properties->type = ZE_DEVICE_TYPE_GPU;
    properties->maxMemAllocSize = MAX_ALLOCATION_BYTES;
    pci_id(&properties->vendorId, &properties->deviceId);
    snprintf(properties->name, sizeof properties->name, "%s", text_setting("name", default_name));
    return ZE_RESULT_SUCCESS;
}

static ze_result_t memory_properties(ze_device_handle_t device, uint32_t *count, ze_device_memory_properties_t *all) {
    *count = 1;
    if (!all) return ZE_RESULT_SUCCESS;
    TYPED(all, DEVICE_MEMORY_PROPERTIES);
    all->totalSize = knobs.memory_bytes;
    return ZE_RESULT_SUCCESS;
}

/* The first group only copies. */
static ze_result_t queue_groups(ze_device_handle_t device, uint32_t *count, ze_command_queue_group_properties_t *all) {
    *count = 2;
    for (int i = 0; all && i < 2; i++) {
        TYPED(&all[i], COMMAND_QUEUE_GROUP_PROPERTIES);
        all[i].numQueues = 1;
        all[i].flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY | (i == COMPUTE_GROUP ? ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE : 0);
    }
    return ZE_RESULT_SUCCESS;
}

static ze_result_t pci_properties(ze_device_handle_t device, ze_pci_ext_properties_t *properties) {
    TYPED(properties, PCI_EXT_PROPERTIES);
    properties->address = (ze_pci_address_ext_t) {.bus = 0xf0 + ordinal(device)};
    return ZE_RESULT_SUCCESS;
}

static ze_result_t create_context(ze_driver_handle_t driver, const ze_context_desc_t *description, ze_context_handle_t *context) {
    TYPED(description, CONTEXT_DESC);
    *context = (ze_context_handle_t) &the_context;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t allocate_device(ze_context_handle_t context, const ze_device_mem_alloc_desc_t *description, size_t bytes,
                                   size_t alignment, ze_device_handle_t device, void **address) {
    IN_CONTEXT(MemAllocDevice);
    TYPED(description, DEVICE_MEM_ALLOC_DESC);
    REQUIRE(bytes <= MAX_ALLOCATION_BYTES || extension(description->pNext, ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC), UNSUPPORTED_SIZE);
    ze_external_memory_import_fd_t *source = extension(description->pNext, ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD);
    REQUIRE(!source || (source->flags == ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF && !knobs.no_ipc_open), INVALID_ARGUMENT);
    struct region *region = source ? import(ordinal(device), fcntl(source->fd, F_DUPFD_CLOEXEC, 0), bytes)
                                   : allocate(PLAIN, ordinal(device), bytes);
    REQUIRE(region, OUT_OF_DEVICE_MEMORY);
    if (!source) REQUIRE(ftruncate(region->descriptor, (off_t) bytes + knobs.spare_bytes) == 0, OUT_OF_DEVICE_MEMORY);
    if (source && knobs.closes_imports) close(source->fd);
    *address = (void *) region->address;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t allocate_host(ze_context_handle_t context, const ze_host_mem_alloc_desc_t *description, size_t bytes,
                                 size_t alignment, void **address) {
    IN_CONTEXT(MemAllocHost);
    TYPED(description, HOST_MEM_ALLOC_DESC);
    struct system_memory *own = extension(description->pNext, SYSTEM_MEMORY_TYPE);
    REQUIRE(!own || (!knobs.old_runtime && ((uint64_t) own->address | own->bytes) % getpagesize() == 0), INVALID_ARGUMENT);
    struct region *region = own ? pin(own->address, own->bytes) : allocate(PINNED, 0, bytes);
    REQUIRE(region, OUT_OF_HOST_MEMORY);
    knobs.graphics_mappings += region->graphics_mapping = !own;
    *address = (void *) region->address;
    return ZE_RESULT_SUCCESS;
}

/* Its first address stays taken, so that no other memory gets it. */
static void keep(struct region freed) {
    if (kept.address) munmap((void *) (kept.address & ~pointer_bits), 1);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    bool taken = mmap((void *) (freed.address & ~pointer_bits), 1, PROT_NONE, flags, -1, 0) != MAP_FAILED;
    kept = taken ? freed : (struct region) {0};
}

static struct region *known_at(const void *address) {
    return address && (uint64_t) address == kept.address ? &kept : region_at((uint64_t) address);
}

/* It does not wait for work in flight. */
static ze_result_t free_memory(ze_context_handle_t context, void *address) {
    IN_CONTEXT(MemFree);
    struct region *region = region_at((uint64_t) address);
    if (!region || region->address != (uint64_t) address) {
        violation("something was freed that is no allocation");
        return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    }
    struct region freed = *region;
    release(region);
    if (freed.kind == PLAIN) keep(freed);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t allocation_properties(ze_context_handle_t context, const void *address,
                                         ze_memory_allocation_properties_t *properties, ze_device_handle_t *device) {
    IN_CONTEXT(MemGetAllocProperties);
    TYPED(properties, MEMORY_ALLOCATION_PROPERTIES);
    struct region *region = known_at(address);
    properties->type = !region ? ZE_MEMORY_TYPE_UNKNOWN
                     : region->kind == PINNED ? ZE_MEMORY_TYPE_HOST
                     : region->kind == MANAGED ? ZE_MEMORY_TYPE_SHARED : ZE_MEMORY_TYPE_DEVICE;
    if (device) *device = region && region->kind != PINNED ? (ze_device_handle_t) &devices[region->device] : NULL;
    ze_external_memory_export_fd_t *export = extension(properties->pNext, ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD);
    if (export) {
        REQUIRE(region && region != &kept && !knobs.no_dma_buf && !knobs.no_ipc, UNSUPPORTED_FEATURE);
        /* The descriptor stays the driver's. */
        export->fd = region->descriptor;
    }
    return ZE_RESULT_SUCCESS;
}

static ze_result_t address_range(ze_context_handle_t context, const void *address, void **base, size_t *bytes) {
    IN_CONTEXT(MemGetAddressRange);
    struct region *region = known_at(address);
    REQUIRE(region, UNKNOWN);
    *base = (void *) region->address;
    *bytes = region->bytes;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t virtual_access(ze_context_handle_t context, const void *address, size_t bytes,
                                  ze_memory_access_attribute_t *access, size_t *reserved) {
    IN_CONTEXT(VirtualMemGetAccessAttribute);
    struct region *region = region_at((uint64_t) address);
    REQUIRE(region && region->kind == PIECEWISE, INVALID_ARGUMENT);
    REQUIRE(bytes <= region->range_address + region->range_bytes - (uint64_t) address, INVALID_ARGUMENT);
    *access = ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE;
    *reserved = region->range_bytes;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t create_list(ze_context_handle_t context, ze_device_handle_t device,
                               const ze_command_queue_desc_t *description, ze_command_list_handle_t *list) {
    IN_CONTEXT(CommandListCreateImmediate);
    TYPED(description, COMMAND_QUEUE_DESC);
    REQUIRE(description->ordinal <= COMPUTE_GROUP && description->mode == ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS, INVALID_ARGUMENT);
    struct sigaction handler;
    sigaction(SIGSEGV, NULL, &handler);
    if (handler.sa_sigaction == on_fault) violation("two threads that faulted at once would crash in the driver's handler");
    struct stream *stream = new_stream(ordinal(device), false);
    stream->copies_only = description->ordinal != COMPUTE_GROUP;
    *list = (ze_command_list_handle_t) stream;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy_list(ze_command_list_handle_t list) {
    CALL(CommandListDestroy);
    if (((struct stream *) list)->first) violation("a command list was destroyed while it ran");
    destroy_stream((struct stream *) list);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t append_copy(ze_command_list_handle_t list, void *to, const void *from, size_t bytes,
                               ze_event_handle_t signal, uint32_t waits, ze_event_handle_t *events) {
    QUEUEING;
    REQUIRE(!signal && waits == 0, UNSUPPORTED_FEATURE);
    struct region *source = region_at((uint64_t) from), *target = region_at((uint64_t) to);
    bool across_bus = source && target && (source->kind == PINNED) != (target->kind == PINNED);
    if (across_bus && bytes > TABLE_BYTES && !((struct stream *) list)->copies_only) knobs.bus_bytes_on_compute += bytes;
    enqueue((struct stream *) list, (struct command) {.what = COPY, .from = (uint64_t) from, .to = (uint64_t) to, .bytes = bytes});
    QUEUED(CommandListAppendMemoryCopy);
}

static ze_result_t append_kernel(ze_command_list_handle_t list, ze_kernel_handle_t kernel, const ze_group_count_t *groups,
                                 ze_event_handle_t signal, uint32_t waits, ze_event_handle_t *events) {
    QUEUEING;
    REQUIRE(!signal && waits == 0, UNSUPPORTED_FEATURE);
    REQUIRE(!((struct stream *) list)->copies_only, UNSUPPORTED_FEATURE);
    REQUIRE(kernel->threads > 0 && groups->groupCountY * groups->groupCountZ == 1, INVALID_ARGUMENT);
    if (kernel->indirect != (ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST | ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE)) {
        violation("a kernel would reach memory that is not resident");
    }
    enqueue((struct stream *) list,
            (struct command) {.what = KERNEL, .from = kernel->table, .groups = groups->groupCountX, .threads = kernel->threads});
    QUEUED(CommandListAppendLaunchKernel);
}

static ze_result_t append_barrier(ze_command_list_handle_t list, ze_event_handle_t signal, uint32_t waits, ze_event_handle_t *events) {
    QUEUEING;
    for (uint32_t i = 0; i < waits; i++) enqueue((struct stream *) list, (struct command) {.what = WAIT, .marker = events[i]->marker});
    if (signal && (signal->marker->done || signal->marker->holders > 1)) violation("an event was used again before its reset");
    enqueue((struct stream *) list, (struct command) {.what = BARRIER, .marker = signal ? signal->marker : NULL});
    QUEUED(CommandListAppendBarrier);
}

static ze_result_t create_pool(ze_context_handle_t context, const ze_event_pool_desc_t *description, uint32_t count,
                               ze_device_handle_t *visible_to, ze_event_pool_handle_t *pool) {
    IN_CONTEXT(EventPoolCreate);
    TYPED(description, EVENT_POOL_DESC);
    REQUIRE(description->flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE, INVALID_ARGUMENT);
    *pool = new_object(sizeof **pool + description->count);
    (*pool)->count = description->count;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t create_event(ze_event_pool_handle_t pool, const ze_event_desc_t *description, ze_event_handle_t *event) {
    CALL(EventCreate);
    TYPED(description, EVENT_DESC);
    REQUIRE(description->index < pool->count && !pool->used[description->index], INVALID_ARGUMENT);
    if (!(description->signal & ZE_EVENT_SCOPE_FLAG_HOST)) violation("an event would fire with bytes still in a cache");
    pool->used[description->index] = true;
    *event = new_object(sizeof **event);
    (*event)->marker = new_marker();
    return ZE_RESULT_SUCCESS;
}

static ze_result_t query_event(ze_event_handle_t event) {
    CALL(EventQueryStatus);
    return event->marker->done || knobs.early_events ? ZE_RESULT_SUCCESS : ZE_RESULT_NOT_READY;
}

static ze_result_t reset_event(ze_event_handle_t event) {
    CALL(EventHostReset);
    if (event->marker->holders > 1) violation("an event was reset while a command list had it");
    event->marker->done = false;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy(void *object) {
    LOCKED;
    free_object(object);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy_event(ze_event_handle_t event) {
    LOCKED;
    if (event->marker->holders > 1) violation("an event was destroyed while a command list had it");
    drop_marker(event->marker);
    free_object(event);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t create_module(ze_context_handle_t context, ze_device_handle_t device, const ze_module_desc_t *description,
                                 ze_module_handle_t *module, ze_module_build_log_handle_t *log) {
    IN_CONTEXT(ModuleCreate);
    TYPED(description, MODULE_DESC);
    REQUIRE(description->format == ZE_MODULE_FORMAT_IL_SPIRV && *(const uint32_t *) description->pInputModule == SPIRV_MAGIC &&
            memmem(description->pInputModule, description->inputSize, "copy_pieces", sizeof "copy_pieces"), MODULE_BUILD_FAILURE);
    *module = new_object(1);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t create_kernel(ze_module_handle_t module, const ze_kernel_desc_t *description, ze_kernel_handle_t *kernel) {
    CALL(KernelCreate);
    TYPED(description, KERNEL_DESC);
    REQUIRE(strcmp(description->pKernelName, "copy_pieces") == 0, INVALID_KERNEL_NAME);
    *kernel = new_object(sizeof **kernel);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t set_group_size(ze_kernel_handle_t kernel, uint32_t x, uint32_t y, uint32_t z) {
    REQUIRE(x <= 256 && y * z == 1, INVALID_GROUP_SIZE_DIMENSION);
    kernel->threads = x;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t set_indirect_access(ze_kernel_handle_t kernel, ze_kernel_indirect_access_flags_t flags) {
    kernel->indirect = flags;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t set_argument(ze_kernel_handle_t kernel, uint32_t index, size_t bytes, const void *value) {
    REQUIRE(index == 0 && bytes == sizeof kernel->table, INVALID_KERNEL_ARGUMENT_SIZE);
    memcpy(&kernel->table, value, bytes);
    return ZE_RESULT_SUCCESS;
}

#define TABLE(name, type, ...) \
    ze_result_t zeGet##name##ProcAddrTable(ze_api_version_t version, ze_##type##_dditable_t *table) { \
        *table = (ze_##type##_dditable_t) {__VA_ARGS__}; \
        return ZE_RESULT_SUCCESS; \
    }
TABLE(Global, global, .pfnInit = init)
TABLE(Driver, driver, .pfnGet = get_drivers, .pfnGetProperties = driver_properties,
      .pfnGetExtensionProperties = driver_extensions)
TABLE(Device, device, .pfnGet = get_devices, .pfnGetProperties = device_properties,
      .pfnGetMemoryProperties = memory_properties, .pfnGetCommandQueueGroupProperties = queue_groups,
      .pfnPciGetPropertiesExt = pci_properties)
TABLE(VirtualMem, virtual_mem, .pfnGetAccessAttribute = virtual_access)
TABLE(Context, context, .pfnCreate = create_context)
TABLE(Mem, mem, .pfnAllocDevice = allocate_device, .pfnAllocHost = allocate_host, .pfnFree = free_memory,
      .pfnGetAllocProperties = allocation_properties, .pfnGetAddressRange = address_range)
TABLE(CommandList, command_list, .pfnCreateImmediate = create_list, .pfnDestroy = destroy_list,
      .pfnAppendMemoryCopy = append_copy, .pfnAppendLaunchKernel = append_kernel, .pfnAppendBarrier = append_barrier)
TABLE(EventPool, event_pool, .pfnCreate = create_pool, .pfnDestroy = (ze_pfnEventPoolDestroy_t) destroy)
TABLE(Event, event, .pfnCreate = create_event, .pfnDestroy = destroy_event, .pfnQueryStatus = query_event,
      .pfnHostReset = reset_event)
TABLE(Module, module, .pfnCreate = create_module, .pfnDestroy = (ze_pfnModuleDestroy_t) destroy)
TABLE(Kernel, kernel, .pfnCreate = create_kernel, .pfnDestroy = (ze_pfnKernelDestroy_t) destroy,
      .pfnSetGroupSize = set_group_size, .pfnSetIndirectAccess = set_indirect_access, .pfnSetArgumentValue = set_argument)
