/* Device memory is a memfd, which stands for its dma-buf too. Its pointers lead to addresses that nothing may touch. */
#include "device.h"

#include <sys/mman.h>
#include <unistd.h>

static struct region *regions;

static uint64_t reserve(size_t bytes) {
    return (uint64_t) mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) | pointer_bits;
}

static int new_descriptor(size_t bytes) {
    int descriptor = memfd_create("simulated-gpu", MFD_CLOEXEC);
    if (descriptor >= 0 && ftruncate(descriptor, (off_t) bytes) != 0) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

/* An address of 0 picks one. */
static struct region *add(enum kind kind, int device, int descriptor, size_t offset, size_t bytes, uint64_t address) {
    char *cpu = kind == PINNED ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                               : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, (off_t) offset);
    if (cpu == MAP_FAILED) {
        if (descriptor >= 0) close(descriptor);
        return NULL;
    }
    if (address == 0) address = kind == PINNED ? (uint64_t) cpu : reserve(bytes);
    struct region *region = new_object(sizeof *region);
    *region = (struct region) {regions, address, bytes, cpu, descriptor, offset, kind, device, address, bytes};
    knobs.mappings += kind == IMPORTED;
    return regions = region;
}

struct region *allocate(enum kind kind, int device, size_t bytes) {
    if (kind == PINNED) return add(kind, device, -1, 0, bytes, 0);
    if (bytes > (size_t) knobs.memory_bytes - allocated_bytes(device)) return NULL;
    return add(kind, device, new_descriptor(bytes), 0, bytes, 0);
}

struct region *import(int device, int descriptor, size_t bytes) {
    return add(IMPORTED, device, descriptor, 0, bytes, 0);
}

struct region *pin(void *address, size_t bytes) {
    if (region_at((uint64_t) address) || region_at((uint64_t) address + bytes - 1)) return NULL;
    struct region *region = new_object(sizeof *region);
    *region = (struct region) {regions, (uint64_t) address, bytes, address, -1, 0, PINNED, 0, (uint64_t) address, bytes, true};
    return regions = region;
}

struct region *region_at(uint64_t address) {
    struct region *region = regions;
    while (region && address - region->address >= region->bytes) region = region->next;
    return region;
}

void release(struct region *region) {
    struct region **link = &regions;
    while (*link != region) link = &(*link)->next;
    *link = region->next;
    if (!region->borrowed) munmap(region->cpu, region->bytes);
    knobs.graphics_mappings -= region->graphics_mapping;
    if (region->kind != PINNED) {
        munmap((void *) (region->address & ~pointer_bits), region->bytes);
        close(region->descriptor);
    }
    knobs.mappings -= region->kind == IMPORTED;
    free_object(region);
}

size_t allocated_bytes(int device) {
    size_t bytes = 0;
    for (struct region *region = regions; region; region = region->next) {
        if (region->device == device && region->kind != PINNED && region->kind != IMPORTED) bytes += region->bytes;
    }
    return bytes;
}

char *cpu_pointer(uint64_t address, size_t bytes) {
    struct region *region = region_at(address);
    return region && bytes <= region->bytes - (address - region->address) ? region->cpu + (address - region->address) : NULL;
}

/* What a peer-memory client gives a NIC; NULL unless the range is device memory. */
void *kvbridge_double_device_bytes(uint64_t address, size_t bytes) {
    LOCKED;
    struct region *region = region_at(address);
    return region && region->kind != PINNED ? cpu_pointer(address, bytes) : NULL;
}

uint64_t kvbridge_double_managed(size_t bytes) {
    LOCKED;
    return allocate(MANAGED, 0, bytes)->address;
}

/* As cuMemAddressReserve and cuMemMap do: bit i of `mapped` says whether piece i of 64 is there. */
uint64_t kvbridge_double_piecewise(size_t piece_bytes, uint64_t mapped) {
    LOCKED;
    uint64_t range = reserve(64 * piece_bytes);
    for (size_t i = 0; i < 64; i++) {
        if (mapped >> i & 1) {
            struct region *piece = add(PIECEWISE, 0, new_descriptor(piece_bytes), 0, piece_bytes, range + i * piece_bytes);
            piece->range_address = range;
            piece->range_bytes = 64 * piece_bytes;
        }
    }
    return range;
}

/* As Intel's driver does with small allocations: it lies at an offset in a pool's dma-buf of 2 MiB. */
uint64_t kvbridge_double_pooled(size_t offset, size_t bytes) {
    LOCKED;
    const size_t pool = 2 << 20;
    uint64_t start = (reserve(2 * pool) + pool - 1) & ~(pool - 1);
    return add(PLAIN, 0, new_descriptor(pool), offset, bytes, start + offset)->address;
}

void kvbridge_double_free(uint64_t address) {
    LOCKED;
    release(region_at(address));
}
