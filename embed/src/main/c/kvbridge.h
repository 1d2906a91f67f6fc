/*
 * kvbridge for programs that are not written in Java: a table of entry points into a JVM that the program hosts.
 * docs/embed.md shows how to start one. The Javadoc of the method that an entry names says what it does in full.
 *
 * Arguments. Each is 64 bits wide. Text is UTF-8 and ends in a NUL. Times are in nanoseconds. What a pointer points to
 * is copied during the call, except for the memory of a pool or a cache. JSON with an unknown field is refused, a field
 * that is null counts as absent, and a null pointer for JSON is an empty object.
 *
 * Results. No entry throws. A negative result r is an error: -r is the handle of bytes that hold the JSON
 * {"kind", "message"}. The kinds are "argument", "state", "conflict", "quarantined", "unavailable", "io", "memory" and
 * "internal"; expect more. KVB_OUT_OF_MEMORY is the one error that has no handle.
 *
 * Handles. A handle is a number from 2^48 up that is never used twice, so a stale or wrong one gives an error. Release
 * each handle that you get, once. That neither closes nor cancels the object, and objects that need it keep it alive.
 *
 * Threads. Any thread may call any entry. Java never calls the host. Do not call after a fork, or in a signal handler.
 *
 * Versions. Within a version, entries are only added at the end, and JSON results only gain fields.
 */
#ifndef KVBRIDGE_H
#define KVBRIDGE_H

#include <jni.h>
#include <stddef.h>
#include <stdint.h>

#define KVB_VERSION 1
#define KVB_OUT_OF_MEMORY (-1)

typedef int64_t kvb_handle;
/* The handle of bytes, which take() reads. A kvb_json's are JSON, and a kvb_text's are UTF-8. Neither ends in a NUL. */
typedef kvb_handle kvb_bytes, kvb_json, kvb_text;
/* The handle of something that wait_for() can wait for. */
typedef kvb_handle kvb_pending;
/* A kvb_pending that ends in an outcome, and that can be cancelled. It runs whether or not anybody waits for it. */
typedef kvb_pending kvb_operation;

/* The states of a kvb_pending. */
enum {
    KVB_WAITING = 0,
    KVB_SUCCEEDED = 1,
    KVB_FAILED = 2,     /* An operation has settled, so its memory is safe to reuse. */
    KVB_QUARANTINED = 3 /* There is no proof that it has stopped. Do not reuse its memory, unless it settles later. */
};

/* One slice of every block. Block b starts at address + b * stride_bytes. `bytes` bounds a plane in host memory. */
typedef struct {
    uint64_t address;
    int64_t bytes, block_bytes, stride_bytes;
} kvb_plane;

typedef struct {
    int64_t tag, value;
} kvb_event;

/* A ticket by its rank, or a gate by its layer. */
typedef struct {
    int64_t number;
    kvb_handle handle;
} kvb_numbered;

/* The hash of an image or an embedding, and the position of its first token in the prompt. */
typedef struct {
    int64_t position;
    const void *hash;
    int64_t hash_bytes;
} kvb_input;

typedef struct {
    int64_t version;
    /* How many entries follow. Older jars have fewer than this header. */
    int64_t count;
    /* "name/parameters" for each entry, with spaces between, for hosts that cannot read this header. */
    const char *directory;

    /* ---- Handles ---- */

    /* Returns 1, or 0 if there was no such handle. */
    int64_t (*release)(kvb_handle handle);
    /* Returns the length. If that fits in the capacity, it also copies the bytes and releases the handle. */
    int64_t (*take)(kvb_bytes bytes, void *buffer, int64_t capacity);
    /*
     * An operation or a verdict that has ended: {"succeeded", "reason", "detail", "path", "bytes"}. Notes: {"notes"}.
     * A bridge: {"address"}, if it listens. A GPU: {"simulated", "identity"}. A ticket: {"address", "writable", "parts"}.
     * A pool: {"blocks", "planes": [{"address", "blockBytes", "strideBytes"}]}. A cache: {"pools"}, their number.
     * A view or a part: {"blocks", "blockBytes": [...], "totalBytes"}. Slots: {"tokens", "skippedTokens"}. A key: {"name"}.
     * The store's keys: {"count", "entryBytes"}.
     */
    kvb_json (*describe)(kvb_handle handle);
    /* Closes a lease, a declared write, a transfer, slots, a prompt server, a store or a prefix. The handle stays valid. */
    int64_t (*close)(kvb_handle handle);

    /* ---- Waiting ---- */

    /* Waits at most this long, which may be 0, and returns the state. A wait that runs out cancels nothing. */
    int64_t (*wait_for)(kvb_pending pending, int64_t nanos);
    /* Returns at once. The memory is safe only once the operation has settled. */
    int64_t (*cancel)(kvb_operation operation);
    /* The early word on the outcome. The memory is not yet safe to reuse. */
    kvb_pending (*verdict)(kvb_operation operation);
    kvb_handle (*queue_new)(void);
    /* Queues one event, whose value is the state, when the wait for `pending` would end. */
    int64_t (*queue_watch)(kvb_handle queue, kvb_pending pending, int64_t tag);
    /* Waits at most this long for a first event, and returns how many it wrote. */
    int64_t (*queue_take)(kvb_handle queue, kvb_event *events, int64_t capacity, int64_t nanos);
    /*
     * Queues the process's log records from a level on: 0 is trace, 10 debug, 20 info, 30 warning and 40 error. Until
     * then warnings go to standard error. An event's value is a kvb_json {"level", "logger", "message", "dropped"}.
     * Records are dropped, and counted in the next one, while 10,000 events wait.
     */
    int64_t (*log_to)(kvb_handle queue, int64_t tag, int64_t lowest_level);

    /* ---- Bridges ----
     * Settings: {"listen", "advertise", "secret", "withoutSecret", "paths": [...], "graceNanos", "drainTimeoutNanos",
     * "options": {name: text}}, all optional. */

    /* [{"name", "available", "reason", "simulated"}] for every path and kind of GPU. */
    kvb_json (*availability)(const char *settings);
    /* If `queue` is not 0, each quarantine queues an event whose value is a kvb_text that describes it. */
    kvb_handle (*bridge_start)(const char *settings, kvb_handle queue, int64_t tag);
    int64_t (*bridge_healthy)(kvb_handle bridge);
    /*
     * {"series": [{"operation", "peer", "path", "reason", "count", "bytes", "totalNanos", "histogram": [[nanos, count]]}],
     * "gbPerSecond": {peer: rate}}
     */
    kvb_json (*bridge_statistics)(kvb_handle bridge);
    kvb_text (*bridge_dump)(kvb_handle bridge);
    /* Succeeds once nothing is unsettled, and fails if that takes longer than this. It cancels and refuses nothing. */
    kvb_pending (*bridge_drain)(kvb_handle bridge, int64_t nanos);
    /* Once this has succeeded, the host may free the memory of every pool. If it fails, some is in quarantine. */
    kvb_pending (*bridge_close)(kvb_handle bridge);

    /* ---- Memory. A `gpu` of 0 means host memory. ---- */

    /* The kind is "cuda" or "level-zero". */
    kvb_handle (*gpu_open)(const char *kind, int64_t index);
    kvb_handle (*pool_allocate)(kvb_handle bridge, kvb_handle gpu, int64_t planes, int64_t block_bytes, int64_t blocks);
    /* The memory stays the host's, and must stay mapped until pool_retire has settled or bridge_close has succeeded. */
    kvb_handle (*pool_adopt)(kvb_handle bridge, kvb_handle gpu, int64_t blocks, const kvb_plane *planes, int64_t count);
    int64_t (*pool_held_blocks)(kvb_handle pool);
    /* Returns 1 if a write to the block has yet to settle. */
    int64_t (*pool_being_written)(kvb_handle pool, int64_t block);
    kvb_text (*pool_dump)(kvb_handle pool, int64_t block);
    kvb_operation (*pool_retire)(kvb_handle pool);
    /* A lease on blocks that nothing holds; 0 if there are too few. */
    kvb_handle (*pool_lease)(kvb_handle pool, int64_t blocks);
    /* A lease on these blocks. */
    kvb_handle (*pool_claim)(kvb_handle pool, const int32_t *blocks, int64_t count);
    /* Returns the number of blocks, and writes their ids if they fit. */
    int64_t (*lease_blocks)(kvb_handle lease, int32_t *blocks, int64_t capacity);
    kvb_handle (*lease_view)(kvb_handle lease);
    /* Declares the host's own write, until the result is closed. */
    kvb_handle (*lease_writing)(kvb_handle lease, kvb_handle view);
    /* Ends once the lease is closed and its operations have settled. Only then may the blocks be reused. */
    kvb_pending (*lease_released)(kvb_handle lease);

    /* ---- Slices. Each narrows a view or a part, by positions within it. A range leaves out `to`. ---- */

    kvb_handle (*slice_blocks)(kvb_handle slice, const int32_t *positions, int64_t count);
    kvb_handle (*slice_block_range)(kvb_handle slice, int64_t from, int64_t to);
    kvb_handle (*slice_planes)(kvb_handle slice, const int32_t *positions, int64_t count);
    kvb_handle (*slice_plane_range)(kvb_handle slice, int64_t from, int64_t to);
    /* `count` runs of `length` bytes, `stride` apart, in each block. */
    kvb_handle (*slice_bytes)(kvb_handle slice, int64_t offset, int64_t length, int64_t stride, int64_t count);
    /* The same bytes, which are left alone until the gate opens. */
    kvb_handle (*view_after)(kvb_handle view, kvb_handle gate);

    /* ---- Gates ---- */

    /* A gate that the host opens or fails. Only the first such call counts. */
    kvb_handle (*gate_new)(void);
    int64_t (*gate_open)(kvb_handle gate);
    int64_t (*gate_fail)(kvb_handle gate, const char *why);
    /* Opens after the work now queued on a CUstream or an immediate command list, or after a recorded event. */
    kvb_handle (*gate_after_stream)(kvb_handle gpu, void *stream);
    kvb_handle (*gate_after_event)(kvb_handle gpu, void *event);

    /* ---- Transfers ----
     * Options: {"timeoutNanos", "layout", "requirePath": [...], "readers", "reusable", "note"}, all optional. */

    /* Bridge.grantRead, or grantWrite if `writable` is not 0. */
    kvb_operation (*grant)(kvb_handle bridge, int64_t writable, const kvb_handle *views, int64_t count, const char *options);
    kvb_handle (*grant_ticket)(kvb_operation grant);
    kvb_pending (*grant_notes)(kvb_operation grant);
    /* The text is a secret. */
    kvb_text (*ticket_encode)(kvb_handle ticket);
    kvb_handle (*ticket_decode)(const char *text);
    kvb_handle (*ticket_part)(kvb_handle ticket, int64_t index);
    kvb_operation (*read)(kvb_handle bridge, kvb_handle ticket, const kvb_handle *views, int64_t count, const char *options);
    kvb_operation (*write)(kvb_handle bridge, kvb_handle ticket, const kvb_handle *views, int64_t count, const char *options);
    /* Between two views of one bridge. */
    kvb_operation (*copy)(kvb_handle bridge, kvb_handle from, kvb_handle to, const char *options);
    kvb_operation (*transfer_open)(kvb_handle bridge, kvb_handle ticket, const char *options);
    /* From a part to a view, or from a view to a part. With null options it has its transfer's. */
    kvb_operation (*transfer_copy)(kvb_operation transfer, kvb_handle from, kvb_handle to, const char *options);
    /* The note may be null. */
    int64_t (*transfer_finish)(kvb_operation transfer, const char *note);

    /* ---- Caches ----
     * A description: {"model", "groups": [...]}, with "tensorRank" and "tensorSize", and "stage" and "stages", if need be.
     * A group: {"kind": "full" | "window" | "state", "tensors": [...]}, with "blockTokens" unless it is a state, and
     * "lastTokens" for a window. It may have "contextRank", "contextSize" and "interleaveTokens".
     * A tensor: {"address", "type", "valueBytes", "layers": [...], "axes": [{"name", "size", "strideBytes"}]}, with
     * either "gpu", a handle, or "allocation" and "allocationBytes". An address counts as a signed number. It may have
     * "part", "headsInModel", "firstHead" and "tokensPerEntry". */

    /* KvCache.warmUp. */
    kvb_pending (*warm_up)(void);
    /* The memory stays the host's, as with pool_adopt, until all the cache's pools have retired. */
    kvb_handle (*cache_adopt)(kvb_handle bridge, const char *description);
    kvb_handle (*cache_pool)(kvb_handle cache, int64_t index);
    /* The encoded shape, for a peer's shape_decode. */
    kvb_bytes (*cache_shape)(kvb_handle cache);
    /* Slots. `blocks` holds each group's block table, one after another, and `lengths` their lengths. */
    kvb_handle (*cache_claim)(kvb_handle cache, int64_t tokens, const int32_t *blocks, const int32_t *lengths, int64_t groups);
    /* These four give slots that share the same holds, so one close serves for all. */
    kvb_handle (*slots_skipping)(kvb_handle slots, int64_t tokens);
    kvb_handle (*slots_chunk)(kvb_handle slots, int64_t from, int64_t to);
    kvb_handle (*slots_after)(kvb_handle slots, kvb_handle gate);
    kvb_handle (*slots_layerwise)(kvb_handle slots, const kvb_numbered *gates, int64_t count);
    kvb_handle (*slots_lease)(kvb_handle slots, int64_t group);
    kvb_pending (*slots_released)(kvb_handle slots);
    /* An arrival, from another cache of the same bridge. */
    kvb_operation (*slots_restore)(kvb_handle slots, kvb_handle stored, const char *options);

    /* ---- The rendezvous. An engine is {"addresses": [...]}, of all its ranks in order. ---- */

    kvb_handle (*key_of_hash)(const char *name, const void *hash, int64_t length);
    /* With a null name the key gets a random one. */
    kvb_handle (*key_of_tokens)(const char *name, const int32_t *tokens, int64_t count);
    kvb_handle (*server_start)(kvb_handle cache, int64_t wait_for_park_nanos);
    /* A parked prompt. Once it has settled, no peer reads its blocks. */
    kvb_operation (*server_park)(kvb_handle server, kvb_handle key, kvb_handle slots, int64_t nanos);
    /* A parked prompt whose chunks parked_add offers. */
    kvb_operation (*server_park_chunks)(kvb_handle server, kvb_handle key, int64_t tokens, int64_t nanos);
    int64_t (*parked_add)(kvb_operation parked, kvb_handle slots);
    int64_t (*server_parked)(kvb_handle server);
    /* Refuses new prompts, waits at most this long, and returns 1 if all have settled. */
    int64_t (*server_drain)(kvb_handle server, int64_t nanos);
    /* Settings: {"allowedHosts": [...]}, and perhaps "requirePath": [...]. */
    kvb_handle (*client_new)(kvb_handle cache, const char *settings);
    kvb_operation (*client_connect)(kvb_handle client, const char *engine, int64_t nanos);
    kvb_handle (*client_prompt)(kvb_handle client, const char *engine, kvb_handle key);
    /* An arrival. If `keep` is not 0, the prompt stays parked after a success too. */
    kvb_operation (*prompt_fetch)(kvb_handle prompt, kvb_handle slots, int64_t nanos, int64_t keep);
    kvb_operation (*prompt_renew)(kvb_handle prompt);
    kvb_operation (*prompt_decline)(kvb_handle prompt);
    kvb_operation (*arrival_layer)(kvb_operation arrival, int64_t layer);

    /* ---- Completions, in batches and with their outcomes ---- */

    kvb_handle (*completions_new)(void);
    int64_t (*completions_watch)(kvb_handle completions, int64_t id, kvb_operation operation);
    /* [{"id", "settled", "quarantined", "outcome"}], or 0 if nothing has happened within this time. */
    kvb_json (*completions_poll)(kvb_handle completions, int64_t nanos);
    int64_t (*completions_pending)(kvb_handle completions);

    /* ---- Handoffs, for engines that carry shapes and tickets themselves ---- */

    kvb_handle (*shape_decode)(const void *bytes, int64_t length);
    kvb_handle (*handoff_new)(const kvb_handle *prefill, int64_t prefill_ranks, const kvb_handle *decode, int64_t decode_ranks);
    /* Lists of ranks. */
    kvb_json (*handoff_sources)(kvb_handle handoff, int64_t decode_rank);
    kvb_json (*handoff_destinations)(kvb_handle handoff, int64_t prefill_rank);
    /* A grant; 0 if the rank has no destinations. */
    kvb_operation (*handoff_grant_read)(kvb_handle handoff, kvb_handle slots, const char *options);
    kvb_operation (*handoff_grant_write)(kvb_handle handoff, kvb_handle slots, const char *options);
    /* An arrival. */
    kvb_operation (*handoff_read)(kvb_handle handoff, const kvb_numbered *tickets, int64_t count, kvb_handle slots, const char *options);
    kvb_operation (*handoff_write)(kvb_handle handoff, const kvb_numbered *tickets, int64_t count, kvb_handle slots, const char *options);

    /* Holds back every synchronization of a device, which would ruin a graph capture, until the result is closed. It may block. */
    kvb_handle (*gpu_capturing)(kvb_handle gpu);

    /* ---- The store's keys ---- */

    kvb_handle (*namespace_of_bytes)(const char *model, int64_t entry_tokens, int64_t entry_bytes);
    /* For slots. The shapes come from shape_decode, and one rank of each pipeline stage is enough. */
    kvb_handle (*namespace_of_shapes)(const kvb_handle *shapes, int64_t count, int64_t entry_tokens);
    /* A changed copy. Terms: any of "revision", "adapter", "tenant", "epoch", and "others": {name: value}. */
    kvb_handle (*namespace_with)(kvb_handle space, const char *terms);
    kvb_handle (*keys_of_tokens)(kvb_handle space, const int32_t *tokens, int64_t count, const kvb_input *inputs, int64_t input_count);
    /* The hashes follow each other. Unless `loose` is set, they begin with the prompt's first entry. */
    kvb_handle (*keys_of_hashes)(kvb_handle space, const void *hashes, int64_t hash_bytes, int64_t count, int64_t loose);
    kvb_handle (*keys_range)(kvb_handle keys, int64_t from, int64_t to);

    /* ---- The store's client. Trouble with a node is an outcome. ---- */

    /*
     * Settings: one of "nodes": [...] and "dns": "NAME:PORT"; perhaps "answerTimeoutNanos" and "requirePath": [...].
     * With "dns" it waits up to 5 seconds for the first answer. Close the result.
     */
    kvb_handle (*store_open)(kvb_handle bridge, const char *settings);
    /* A prefix that holds nothing. */
    kvb_operation (*store_peek)(kvb_handle store, kvb_handle keys, int64_t nanos);
    /* A batch, in which the keys that the store has are done. */
    kvb_operation (*store_peek_each)(kvb_handle store, kvb_handle keys, int64_t nanos);
    /* A prefix, which the nodes hold in memory until it is closed or the hold runs out. */
    kvb_operation (*store_lookup)(kvb_handle store, kvb_handle keys, int64_t nanos, int64_t hold_nanos);
    /* A batch. `blocks` is slots, or a view with one block for each key. */
    kvb_operation (*store_get)(kvb_handle store, kvb_handle keys, kvb_handle blocks, int64_t nanos);
    kvb_operation (*store_put)(kvb_handle store, kvb_handle keys, kvb_handle blocks, int64_t nanos);
    kvb_operation (*store_remove)(kvb_handle store, kvb_handle keys, int64_t nanos);
    kvb_operation (*store_will_not_return)(kvb_handle store, kvb_handle keys, int64_t nanos);
    /* A status. */
    kvb_operation (*store_status)(kvb_handle store, const char *address, int64_t nanos);
    kvb_operation (*store_drain)(kvb_handle store, const char *address, int64_t nanos);
    /* {"length", "tokens", "tiers": [...]}. The prefix is empty until it has settled. */
    kvb_json (*prefix_found)(kvb_operation prefix);
    /* Sets a flag to 1 or 0 for each of the first `count` keys. Returns how many of the batch's first keys are done. */
    int64_t (*batch_done)(kvb_operation batch, uint8_t *flags, int64_t count);
    /* {name: number}; empty unless it has succeeded. */
    kvb_json (*status_figures)(kvb_operation status);
} kvb_table;

/*
 * The table, which lives as long as the JVM. NULL if the jars are missing, or have no table with all of this header's
 * entries. A Java exception may then be pending.
 */
static inline const kvb_table *kvb_open(JNIEnv *env) {
#ifdef __cplusplus
    const struct JNINativeInterface_ *jni = env->functions;
#else
    const struct JNINativeInterface_ *jni = *env;
#endif
    jclass owner = jni->FindClass(env, "io/kvbridge/embed/Table");
    jmethodID method = owner ? jni->GetStaticMethodID(env, owner, "open", "(I)J") : NULL;
    jlong address = method ? jni->CallStaticLongMethod(env, owner, method, (jint)KVB_VERSION) : 0;
    if (jni->ExceptionCheck(env) || address == 0) {
        return NULL;
    }
    const kvb_table *table = (const kvb_table *)(intptr_t)address;
    size_t entries = (sizeof *table - offsetof(kvb_table, release)) / sizeof table->release;
    return (size_t)table->count < entries ? NULL : table;
}

#endif
