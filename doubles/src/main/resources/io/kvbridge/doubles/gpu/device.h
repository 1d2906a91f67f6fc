/*
 * The simulated devices under both GPU doubles. They are hostile: a device pointer faults when the CPU touches it, work
 * runs late and can be stalled, a call that is made to fail still queues its work, and a lost device goes on writing.
 */
#pragma once
#define _GNU_SOURCE
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Both doubles may be loaded in one process. */
#pragma GCC visibility push(hidden)

#define MAX_DEVICES 8

/* What a test sets or reads by name; GpuDouble.java describes each. */
#define KNOBS(X) \
    X(devices) X(memory_bytes) X(no_ipc) X(no_ipc_open) X(no_dma_buf) X(no_peer_access) X(needs_flush) X(capturing) \
    X(stalled) X(held_stream) X(lost) X(early_events) X(closes_imports) X(spare_bytes) X(strict) \
    X(old_runtime) X(contained) X(ruined_captures) X(graphics_mappings) X(bus_bytes_on_compute) \
    X(newest_stream) X(flushes) X(commands) X(queued) X(live) X(mappings) X(violations)
#define DECLARE_KNOB(name) long name;
extern struct knobs { KNOBS(DECLARE_KNOB) } knobs;

enum kind { PLAIN, IMPORTED, PINNED, MANAGED, PIECEWISE };

struct region {
    struct region *next;
    uint64_t address;
    size_t bytes;
    char *cpu;
    int descriptor;
    size_t descriptor_offset;
    enum kind kind;
    int device;
    /* The reserved range that a PIECEWISE region is mapped in. Any other is its own. */
    uint64_t range_address;
    size_t range_bytes;
    /* PINNED memory that its caller had mapped, and keeps. */
    bool borrowed;
    /* PINNED memory that only the CPU and the GPU can reach. */
    bool graphics_mapping;
};

/* A point in a stream. */
struct marker {
    int holders;
    bool done;
};

struct command {
    struct command *next;
    enum { COPY, KERNEL, BARRIER, WAIT } what;
    uint64_t from, to, bytes;
    unsigned groups, threads;
    struct marker *marker;
};

struct stream {
    struct stream *next;
    struct command *first;
    int device;
    bool in_order, destroyed, copies_only;
};

/* Set by each double: the bits that its device pointers have set, and its name for a device. */
extern const uint64_t pointer_bits;
extern const char *const default_name, *const default_pci_id;

extern bool peer_access[MAX_DEVICES][MAX_DEVICES];

/* Holds the one lock until the end of the block. All that follows needs it. */
#define LOCKED __attribute__((cleanup(unlock))) int locked_ = lock()
int lock(void);
void unlock(int *unused);

const char *text_setting(const char *name, const char *otherwise);
void pci_id(unsigned *vendor, unsigned *device);
/* Whether a test has asked this call to fail. */
bool injected(const char *function);
/* Reports what a real driver would answer with a crash or with wrong bytes. */
void violation(const char *what);
void *new_object(size_t bytes);
void free_object(void *object);

struct region *allocate(enum kind kind, int device, size_t bytes);
/* NULL if some of it is pinned already. */
struct region *pin(void *address, size_t bytes);
/* Takes the descriptor. */
struct region *import(int device, int descriptor, size_t bytes);
struct region *region_at(uint64_t address);
void release(struct region *region);
size_t allocated_bytes(int device);
char *cpu_pointer(uint64_t address, size_t bytes);

struct marker *new_marker(void);
void drop_marker(struct marker *marker);
struct stream *new_stream(int device, bool in_order);
void destroy_stream(struct stream *stream);
void enqueue(struct stream *stream, struct command command);
void wait_until_idle(void);

#pragma GCC visibility pop
