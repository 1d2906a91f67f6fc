// A test double of libnixl_capi.so, with the worst of what its routes do.
//
// - A thread of the reader's agent moves the bytes, as a NIC would, with process_vm_readv. Releasing a request,
//   deregistering, dropping a peer and an error status do not stop it. Only destroying the agent does.
// - As over cma, the source cannot stop a read that has started. As over RDMA, a withdrawn key fails the next one.
// - Only a request's last range decides its status. If another one fails, the connection breaks and nothing says so.
// - Unless UCX's registration cache is turned off, a key stays good after its memory is deregistered.
// - Every error is -2. Where the real library crashes, or would open the process to the network, this aborts.
#define _GNU_SOURCE
#include <nixl.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#pragma GCC visibility push(hidden)

enum { OK = NIXL_CAPI_SUCCESS, FAILED = NIXL_CAPI_ERROR_BACKEND };

// What nixl_double_count reports. The first four go down again; the others only go up. TINY_READS are the
// ranges of up to 64 bytes, which over RDMA need the source's CPU.
enum counter { AGENTS, REQUESTS, LISTS, REGIONS, AGENTS_MADE, TCP_AGENTS_MADE, POSTS, PREPARED_POSTS, TINY_READS, COUNTERS };

// What nixl_double_set changes. STALL stops the bytes, BLOCK_POSTS keeps posts from returning, FAIL_POSTS counts down
// posts that report an error although their bytes move, and FAIL_DESTROY keeps agents alive.
enum knob { STALL, BLOCK_POSTS, FAIL_POSTS, FAIL_DESTROY, FAIL_REGISTRATIONS, KNOBS };

struct range {
    uintptr_t address;
    size_t bytes;
    uint64_t device;
    int type;
    // A key is good while the word at `proof`, in its owner's process, holds `nonce`.
    uint64_t nonce;
    uint64_t *proof;
    // Where the CPU of its owner's process reaches the bytes.
    uintptr_t reachable;
};

struct list {
    int type;
    size_t count, room;
    struct range *ranges;
};

struct address {
    pid_t pid;
    uint64_t id;
};

struct peer {
    struct peer *next;
    char *name;
    struct address address;
    struct list regions;
    bool loaded;
    // A load that fails half way leaves the backend's connection behind, and the name can never be loaded again.
    bool ruined;
    unsigned epoch;
    // The epoch in which a read from it failed, plus 1.
    atomic_uint broken;
};

struct message {
    struct message *next;
    size_t bytes;
    char sender_then_text[];
};

struct job;

struct agent {
    char *name;
    struct nixl_capi_agent_config_s config;
    struct address address;
    bool has_backend, caches_registrations;
    atomic_bool in_call, closing;
    struct list regions;
    struct peer *peers;
    int open_requests, socket;

    pthread_t mover, receiver;
    pthread_mutex_t lock;
    pthread_cond_t posted;
    struct job *jobs, **last_job;
    struct message *inbox, **last_message;
};

extern atomic_long counters[COUNTERS], knobs[KNOBS];

_Noreturn void crash(const char *why);
void *allocate(size_t bytes);
void list_add(struct list *list, struct range range);
struct range *covering(const struct list *regions, const struct range *wanted);
struct peer *loaded_peer(struct agent *agent, const char *name);
void drop_peer(struct peer *peer);
bool read_process(pid_t pid, void *to, uintptr_t from, size_t bytes);
void *move_bytes(void *agent);
void open_mailbox(struct agent *agent);
void close_mailbox(struct agent *agent);

struct agent *enter(void *agent);
void leave(struct agent **agent);

// Declares `agent` for the rest of a call, and aborts if another thread is inside the same agent.
#define ENTER(handle) __attribute__((cleanup(leave))) struct agent *agent = enter(handle)

#pragma GCC visibility pop
