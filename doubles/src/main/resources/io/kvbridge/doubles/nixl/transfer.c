// Prepared lists, requests, and the thread that moves their bytes.
#include "model.h"

enum { STEP_BYTES = 1 << 20, KNOB_POLL_MICROS = 500 };

struct prepared {
    struct list ranges;
    struct peer *peer;
    unsigned epoch;
};

// Shared by a request and the mover, so that it goes on after the request is released.
struct job {
    struct job *next;
    atomic_int holders, status;
    struct peer *peer;
    unsigned epoch;
    pid_t pid;
    struct list from, to;
};

struct request {
    struct job *job;
    struct peer *peer;
    unsigned epoch;
    bool prepared, posted, failed, succeeded;
};

bool read_process(pid_t pid, void *to, uintptr_t from, size_t bytes) {
    return process_vm_readv(pid, &(struct iovec){to, bytes}, 1, &(struct iovec){(void *)from, bytes}, 1, 0) == bytes;
}

static void let_go(struct job *job) {
    if (--job->holders) return;
    free(job->from.ranges);
    free(job->to.ranges);
    free(job);
}

static bool copy_range(struct agent *agent, pid_t pid, const struct range *from, char *to) {
    for (size_t done = 0, step; done < from->bytes; done += step) {
        while (knobs[STALL] && !agent->closing) usleep(KNOB_POLL_MICROS);
        step = from->bytes - done < STEP_BYTES ? from->bytes - done : STEP_BYTES;
        if (agent->closing || !read_process(pid, to + done, from->reachable + done, step)) return false;
    }
    return true;
}

static bool copy(struct agent *agent, struct job *job) {
    bool copied = false;
    for (size_t i = 0; i < job->from.count; i++) {
        copied = copy_range(agent, job->pid, &job->from.ranges[i], (char *)job->to.ranges[i].reachable);
        if (!copied) job->peer->broken = job->epoch + 1;
    }
    return copied;
}

void *move_bytes(void *handle) {
    struct agent *agent = handle;
    for (;;) {
        pthread_mutex_lock(&agent->lock);
        while (!agent->jobs && !agent->closing) pthread_cond_wait(&agent->posted, &agent->lock);
        struct job *job = agent->jobs;
        if (job && !(agent->jobs = job->next)) agent->last_job = &agent->jobs;
        pthread_mutex_unlock(&agent->lock);
        if (!job) return NULL;
        job->status = copy(agent, job) ? OK : FAILED;
        let_go(job);
    }
}

// Appends a range with the key of the region that covers it.
static bool resolve(const struct list *regions, struct range range, struct list *resolved) {
    struct range *region = covering(regions, &range);
    if (!region) return false;
    range.nonce = region->nonce;
    range.proof = region->proof;
    range.reachable = region->reachable + (range.address - region->address);
    list_add(resolved, range);
    return true;
}

static bool resolve_all(const struct list *regions, const struct list *ranges, struct list *resolved) {
    for (size_t i = 0; i < ranges->count; i++) {
        if (!resolve(regions, ranges->ranges[i], resolved)) return false;
    }
    return ranges->count > 0;
}

int nixl_capi_prep_xfer_dlist(void *handle, const char *name, void *list, void **out, void *options) {
    ENTER(handle);
    struct peer *peer = loaded_peer(agent, name);
    if (*name && !peer) return FAILED;
    struct prepared made = {.peer = peer, .epoch = peer ? peer->epoch : 0};
    if (!resolve_all(peer ? &peer->regions : &agent->regions, list, &made.ranges)) {
        free(made.ranges.ranges);
        return FAILED;
    }
    *out = memcpy(allocate(sizeof made), &made, sizeof made);
    counters[LISTS]++;
    return OK;
}

int nixl_capi_release_xfer_dlist_handle(void *handle, void *prepared) {
    ENTER(handle);
    free(((struct prepared *)prepared)->ranges.ranges);
    free(prepared);
    counters[LISTS]--;
    return OK;
}

static struct job *new_job(void) {
    struct job *job = allocate(sizeof *job);
    job->holders = 1;
    job->status = NIXL_CAPI_IN_PROG;
    return job;
}

static int new_request(struct agent *agent, struct peer *peer, struct job *job, bool valid, bool prepared, void **out) {
    valid = valid && job->from.count && job->from.count == job->to.count;
    for (size_t i = 0; valid && i < job->from.count; i++) valid = job->from.ranges[i].bytes == job->to.ranges[i].bytes;
    if (!valid) {
        let_go(job);
        return FAILED;
    }
    job->peer = peer;
    job->epoch = peer->epoch;
    job->pid = peer->address.pid;
    struct request *request = *out = allocate(sizeof *request);
    *request = (struct request){job, peer, peer->epoch, prepared};
    agent->open_requests++;
    counters[REQUESTS]++;
    return OK;
}

static void require_read(int operation) {
    if (operation != NIXL_CAPI_XFER_OP_READ) crash("kvbridge never issues a remote write");
}

int nixl_capi_create_xfer_req(void *handle, int operation, void *local, void *remote, const char *name, void **out,
                              void *options) {
    ENTER(handle);
    require_read(operation);
    struct peer *peer = loaded_peer(agent, name);
    struct job *job = new_job();
    bool valid = peer && resolve_all(&peer->regions, remote, &job->from) && resolve_all(&agent->regions, local, &job->to);
    return new_request(agent, peer, job, valid, false, out);
}

static bool pick(const struct prepared *prepared, const int *indices, size_t count, struct list *picked) {
    for (size_t i = 0; i < count; i++) {
        if ((size_t)indices[i] >= prepared->ranges.count) return false;
        list_add(picked, prepared->ranges.ranges[indices[i]]);
    }
    return true;
}

int nixl_capi_make_xfer_req(void *handle, int operation, void *local_list, const int *local_indices, size_t local_count,
                            void *remote_list, const int *remote_indices, size_t remote_count, void **out, void *options) {
    ENTER(handle);
    require_read(operation);
    struct prepared *local = local_list, *remote = remote_list;
    if (local->peer || !remote->peer || !remote->peer->loaded) return FAILED;
    if (remote->epoch != remote->peer->epoch) crash("a prepared list outlived its peer's metadata");
    struct range *region = covering(&agent->regions, local->ranges.ranges);
    if (!region || region->nonce != local->ranges.ranges->nonce) crash("a prepared list outlived its registration");
    struct job *job = new_job();
    bool valid = pick(remote, remote_indices, remote_count, &job->from) && pick(local, local_indices, local_count, &job->to);
    return new_request(agent, remote->peer, job, valid, true, out);
}

static bool keys_are_good(const struct job *job) {
    for (size_t i = 0; i < job->from.count; i++) {
        const struct range *range = &job->from.ranges[i];
        uint64_t word;
        if (i && range->nonce == range[-1].nonce) continue;
        if (!read_process(job->pid, &word, (uintptr_t)range->proof, sizeof word) || word != range->nonce) return false;
    }
    return true;
}

// On a lost connection the real library drops the peer's metadata by itself.
static int fail(struct request *request) {
    if (request->epoch == request->peer->epoch) drop_peer(request->peer);
    request->failed = true;
    return FAILED;
}

int nixl_capi_post_xfer_req(void *handle, void *request_handle, void *options) {
    ENTER(handle);
    struct request *request = request_handle;
    if (request->posted || !request->peer->loaded) return FAILED;
    if (request->epoch != request->peer->epoch) crash("a request outlived its peer's metadata");
    request->posted = true;
    if (request->peer->broken == request->epoch + 1 || !keys_are_good(request->job)) return fail(request);

    request->job->holders++;
    pthread_mutex_lock(&agent->lock);
    *agent->last_job = request->job;
    agent->last_job = &request->job->next;
    pthread_cond_signal(&agent->posted);
    pthread_mutex_unlock(&agent->lock);
    bool fails = knobs[FAIL_POSTS] > 0 && knobs[FAIL_POSTS]-- > 0;
    counters[PREPARED_POSTS] += request->prepared;
    for (size_t i = 0; i < request->job->from.count; i++) counters[TINY_READS] += request->job->from.ranges[i].bytes <= 64;
    counters[POSTS]++;

    while (knobs[BLOCK_POSTS]) usleep(KNOB_POLL_MICROS);
    return fails ? fail(request) : NIXL_CAPI_IN_PROG;
}

int nixl_capi_get_xfer_status(void *handle, void *request_handle) {
    ENTER(handle);
    struct request *request = request_handle;
    if (request->succeeded) return OK;
    if (!request->posted || request->failed || request->epoch != request->peer->epoch) return FAILED;
    int status = request->job->status;
    request->succeeded = status == OK;
    return status == FAILED ? fail(request) : status;
}

int nixl_capi_release_xfer_req(void *handle, void *request_handle) {
    ENTER(handle);
    struct request *request = request_handle;
    if (!request->job) crash("a request was released twice");
    let_go(request->job);
    request->job = NULL;
    agent->open_requests--;
    return OK;
}

int nixl_capi_destroy_xfer_req(void *request) {
    if (((struct request *)request)->job) return NIXL_CAPI_ERROR_INVALID_STATE;
    free(request);
    counters[REQUESTS]--;
    return OK;
}
