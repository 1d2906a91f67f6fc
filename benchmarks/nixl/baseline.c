// What NIXL does for a scattered block batch when C calls it with prepared lists (Linux).
//
//   cc -O2 -o nixl-baseline benchmarks/nixl/baseline.c
//   KVBRIDGE_NIXL_LIBRARY=/path/to/libnixl_capi.so ./nixl-baseline tcp|shm BLOCKS BLOCK_BYTES [SECONDS]
//
// The work is that of ../yardstick/baseline.c: each batch moves BLOCKS blocks between shuffled slots of two 1 GiB
// pools in two processes, and one batch is in flight. The destination makes one request a batch, posts it and
// busy-polls. `tcp` is UCX over loopback, and `shm` is UCX's shared-memory transports, as kvbridge configures them.
// Prints "<GB/s> <median microseconds per batch>". Exits 3 if there is no NIXL.
#define _GNU_SOURCE
#include "../../native-headers/nixl/nixl.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { POOL_BYTES = 1 << 30, MAX_SAMPLES = 1 << 22, MAX_METADATA = 1 << 15 };
enum { SOURCE_SEED = 1, DESTINATION_SEED = 2 };

struct introduction {
    uintptr_t pool;
    size_t metadata_bytes;
    char metadata[MAX_METADATA];
};

static void *library;
static size_t blocks, block_bytes, slots;

static void die(int status, const char *what, const char *why) {
    fprintf(stderr, "%s: %s\n", what, why);
    exit(status);
}

static void *symbol(const char *name) {
    void *found = dlsym(library, name);
    if (!found) die(3, "NOT_RUN_HARDWARE", dlerror());
    return found;
}

#define NIXL(name, ...)                                                   \
    ({                                                                    \
        static __typeof__(nixl_capi_##name) *function;                    \
        if (!function) function = symbol("nixl_capi_" #name);             \
        int status = function(__VA_ARGS__);                               \
        if (status < 0) die(1, "nixl_capi_" #name, "returned an error");  \
        status;                                                           \
    })

static double seconds_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static uint64_t word_at(size_t index, unsigned seed) { return (index + seed) * 0x9E3779B97F4A7C15UL; }

static void *start_agent(const char *name, bool serves, unsigned seed, char **pool) {
    *pool = mmap(NULL, POOL_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (*pool == MAP_FAILED) die(1, "mmap", "no memory for a 1 GiB pool");
    madvise(*pool, POOL_BYTES, MADV_HUGEPAGE);
    for (size_t i = 0; i < POOL_BYTES / sizeof(uint64_t); i++) ((uint64_t *)*pool)[i] = word_at(i, seed);

    struct nixl_capi_agent_config_s config = {.enable_prog_thread = serves, .num_workers = 1, .pthr_delay_us = 100000};
    void *agent, *params, *backend, *regions;
    NIXL(create_configured_agent, name, &config, &agent);
    NIXL(create_params, &params);
    NIXL(create_backend, agent, "UCX", params, &backend);
    NIXL(create_reg_dlist, NIXL_CAPI_MEM_DRAM, &regions);
    NIXL(reg_dlist_add_desc, regions, (uintptr_t)*pool, POOL_BYTES, 0, NULL, 0);
    NIXL(register_mem, agent, regions, NULL);
    return agent;
}

static void serve(FILE *to_destination) {
    static struct introduction introduction;
    char *pool;
    void *agent = start_agent("source", true, SOURCE_SEED, &pool), *metadata;
    NIXL(get_local_md, agent, &metadata, &introduction.metadata_bytes);
    if (introduction.metadata_bytes > MAX_METADATA) die(1, "metadata", "longer than 32 KiB");
    memcpy(introduction.metadata, metadata, introduction.metadata_bytes);
    introduction.pool = (uintptr_t)pool;
    fwrite(&introduction, sizeof introduction, 1, to_destination);
    fclose(to_destination);
    for (;;) pause();
}

static void *prepare(void *agent, const char *owner, uintptr_t pool) {
    void *list, *prepared;
    NIXL(create_xfer_dlist, NIXL_CAPI_MEM_DRAM, &list);
    for (size_t slot = 0; slot < slots; slot++) NIXL(xfer_dlist_add_desc, list, pool + slot * block_bytes, block_bytes, 0);
    NIXL(prep_xfer_dlist, agent, owner, list, &prepared, NULL);
    NIXL(destroy_xfer_dlist, list);
    return prepared;
}

// The order is laid out twice over, so that a batch which wraps round is still one array.
static int *slot_order(unsigned seed) {
    int *order = calloc(2 * slots, sizeof *order);
    if (!order) die(1, "calloc", "no memory for the slot order");
    for (size_t slot = 0; slot < slots; slot++) {
        size_t place = rand_r(&seed) % (slot + 1);
        order[slot] = order[place];
        order[place] = slot;
    }
    memcpy(order + slots, order, slots * sizeof *order);
    return order;
}

static void verify(const char *pool, const int *from, const int *to) {
    for (size_t i = 0; i < blocks; i++) {
        for (size_t byte = 0; byte < block_bytes; byte++) {
            size_t at = from[i] * block_bytes + byte;
            uint64_t word = word_at(at / sizeof word, SOURCE_SEED);
            if (pool[to[i] * block_bytes + byte] != ((char *)&word)[at % sizeof word]) die(1, "verify", "a wrong byte");
        }
    }
}

static int by_value(const void *left, const void *right) {
    double difference = *(const double *)left - *(const double *)right;
    return difference < 0 ? -1 : difference > 0;
}

static double median_batch_seconds(FILE *from_source, double seconds) {
    static struct introduction source;
    static double samples[MAX_SAMPLES];
    char *pool, *peer;
    void *agent = start_agent("destination", false, DESTINATION_SEED, &pool);
    if (fread(&source, sizeof source, 1, from_source) != 1) die(1, "source", "it did not start");
    NIXL(load_remote_md, agent, source.metadata, source.metadata_bytes, &peer);
    void *local = prepare(agent, "", (uintptr_t)pool), *remote = prepare(agent, peer, source.pool);
    int *from = slot_order(SOURCE_SEED), *to = slot_order(DESTINATION_SEED);

    size_t batches = 0, first;
    double end = seconds_now() + seconds;
    do {
        double began = seconds_now();
        void *request;
        first = batches * blocks % slots;
        NIXL(make_xfer_req, agent, NIXL_CAPI_XFER_OP_READ, local, to + first, blocks, remote, from + first, blocks,
             &request, NULL);
        int status = NIXL(post_xfer_req, agent, request, NULL);
        while (status == NIXL_CAPI_IN_PROG) status = NIXL(get_xfer_status, agent, request);
        NIXL(release_xfer_req, agent, request);
        NIXL(destroy_xfer_req, request);
        samples[batches++] = seconds_now() - began;
    } while (batches < MAX_SAMPLES && seconds_now() < end);

    verify(pool, from + first, to + first);
    qsort(samples, batches, sizeof *samples, by_value);
    return samples[batches / 2];
}

int main(int argc, char **argv) {
    bool tcp = argc >= 4 && !strcmp(argv[1], "tcp");
    if (tcp || (argc >= 4 && !strcmp(argv[1], "shm"))) {
        blocks = strtoul(argv[2], NULL, 10);
        block_bytes = strtoul(argv[3], NULL, 10);
    }
    if (!blocks || !block_bytes || blocks > POOL_BYTES / block_bytes)
        die(2, "usage", "nixl-baseline tcp|shm BLOCKS BLOCK_BYTES [SECONDS], where a batch is at most 1 GiB");
    slots = POOL_BYTES / block_bytes;
    setenv("UCX_TLS", tcp ? "tcp,self" : "sm,self", 1);
    setenv(tcp ? "UCX_NET_DEVICES" : "UCX_MM_ERROR_HANDLING", tcp ? "lo" : "y", 1);

    // Each process loads the library for itself, because UCX starts a thread when it is loaded.
    int channel[2];
    pid_t source = pipe(channel) ? -1 : fork();
    if (source < 0) die(1, "fork", "cannot start the source");
    if (!source) prctl(PR_SET_PDEATHSIG, SIGKILL);
    const char *path = getenv("KVBRIDGE_NIXL_LIBRARY");
    library = dlopen(path && *path ? path : "libnixl_capi.so", RTLD_NOW);
    if (!library && !source) return 3;
    if (!library) die(3, "NOT_RUN_HARDWARE", dlerror());
    if (!source) serve(fdopen(channel[1], "w"));
    close(channel[1]);

    double median = median_batch_seconds(fdopen(channel[0], "r"), argc > 4 ? atof(argv[4]) : 2);
    kill(source, SIGKILL);
    waitpid(source, NULL, 0);
    printf("%.3f %.1f\n", blocks * block_bytes / median / 1e9, median * 1e6);
    fflush(stdout);
    _exit(0);  // The agent is still alive, so NIXL's exit handlers must not run.
}
