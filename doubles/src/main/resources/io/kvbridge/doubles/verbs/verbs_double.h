/*
 * A stand-in for libibverbs whose devices are joined within one process. It does what Soft-RoCE cannot: it takes GPU
 * memory, has small limits, holds reads back, and fails on demand. A test steers it through named settings and counts.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Name and default. A mask has a bit for each device; -1 is "no limit" or "never". */
#define SETTINGS(X)                                                                                                    \
    X(devices, 2)                                                                                                      \
    X(ethernet, 0)          /* RoCE rather than InfiniBand */                                                          \
    X(down, 0)              /* mask: the port is down; a change sends an event */                                      \
    X(fatal, 0)             /* mask: sends a fatal event */                                                            \
    X(silent, 0)            /* mask: the port is up, and nothing gets through */                                       \
    X(unresolved, 0)        /* mask: no route leads to it, so a move to RTR fails */                                   \
    X(slow, 0)              /* mask: 25 Gb/s rather than 400 */                                                        \
    X(region_bytes, -1)                                                                                                \
    X(message_bytes, 1 << 30)                                                                                          \
    X(queue_depth, 1024)                                                                                               \
    X(regions_left, -1)     /* registrations until ENOMEM */                                                           \
    X(queue_pairs_left, -1) /* queue pairs until ENOMEM */                                                             \
    X(posts_left, -1)       /* reads of data until one is refused */                                                   \
    X(reads_left, -1)       /* reads of data until the rest are held in flight */                                      \
    X(false_error, 0)       /* gives a queue pair with held reads an error completion, and leaves them alive */        \
    X(host, 0)              /* devices opened now have RoCE addresses in this host's own subnet */                     \
    X(ports, 1)             /* of each device; all but the first have no GID, like an embedded switch's */             \
    X(rail_only, 0)         /* a move to RTR towards another device than the namesake waits for this to be 2 or 0 */   \
    X(foreign_gid, 0)       /* RoCE tables start with another container's address, and end with a local one */         \
    X(firmware, 0)          /* 1: a reset fails; 2: it reports success, and a query fails. Neither stops a read */     \
    X(dma_buf_left, -1)     /* registrations of dma-bufs until BAR1 is full */                                         \
    X(opens_left, -1)       /* devices to open until EMFILE */                                                         \
    X(destroy_fails, 0)                                                                                                \
    X(dma_buf, -1)          /* mask: takes dma-bufs */                                                                 \
    X(peer_memory, -1)      /* mask: takes GPU addresses */                                                            \
    X(idle, 0)              /* devices opened now complete every read at once, and move nothing */

#define COUNTS(X)                                                                                                      \
    X(objects) X(regions) X(dma_buf_regions) X(peer_regions) X(relaxed_regions) X(queue_pairs) X(posts) X(reads)       \
    X(signalled) X(in_flight) X(destroys_refused) X(resets_refused) X(unwired) X(misuses)                            \
    X(bytes0) X(bytes1) X(bytes2) X(bytes3) X(bytes4) X(bytes5) X(bytes6) X(bytes7)

#define FIELD(name, ...) long name;
extern struct settings { SETTINGS(FIELD) } set;
extern struct counts { COUNTS(FIELD) } count;
extern pthread_mutex_t lock;

enum { MAX_DEVICES = 8 };

struct context {
    struct ibv_context verbs;
    struct context *next;
    int index, event_writer, children, host;
};

struct region {
    struct ibv_mr verbs;
    struct region *next;
    uint64_t address;
    char *bytes;
    void *mapping;
    size_t mapped;
    unsigned access;
};

struct channel {
    struct ibv_comp_channel verbs;
    int writer;
};

static inline struct context *context_of(struct ibv_context *context) { return (struct context *) context; }
static inline int has(long mask, struct ibv_context *context) { return mask >> context_of(context)->index & 1; }
static inline void unlock(int *unused) { pthread_mutex_unlock(&lock); }

/* Holds the one lock until the block ends. */
#define LOCKED __attribute__((cleanup(unlock))) int held = pthread_mutex_lock(&lock)
#define UNLINK(list, item)                                                                                             \
    for (__typeof__(list) *at = &list; *at; at = &(*at)->next)                                                         \
        if (*at == item) { *at = item->next; break; }

/* Notes what a real device or library would refuse or crash on, and returns EINVAL. */
int misuse(const char *what);
void *refuse(int error);
/* Takes one from a budget; false if it is spent. */
int spend(long *left);
/* Counts an object of a device in or out. */
void adopt(struct ibv_context *context, int change);
char *resolve(struct ibv_pd *domain, uint32_t key, int remote, uint64_t address, uint32_t bytes);
void give_operations(struct ibv_context_ops *operations);
void progress(void);
