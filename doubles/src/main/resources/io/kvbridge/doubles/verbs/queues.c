/* The verbs double's completion queues and queue pairs. A read is carried out by whichever call makes it possible. */
#include "verbs_double.h"

#include <fcntl.h>
#include <unistd.h>

struct completions {
    struct ibv_cq verbs;
    struct ibv_wc *ring;
    unsigned head, tail, mask, armed, users;
};

struct read {
    struct read *next;
    uint64_t tag, from;
    uint32_t key, signalled;
    struct ibv_sge to;
};

struct pair {
    struct ibv_qp verbs;
    struct pair *next;
    struct ibv_qp_attr attributes;
    struct read *first, **last;
    /* A request keeps its place in the queue until a completion at or after it is polled. */
    unsigned depth, posted, done, freed;
    int was_reset;
};

static struct pair *pairs;

static struct pair *pair_numbered(uint32_t number) {
    struct pair *p = pairs;
    while (p && p->verbs.qp_num != number) p = p->next;
    return p;
}

const char *ibv_wc_status_str(enum ibv_wc_status status) {
    return status == IBV_WC_RETRY_EXC_ERR    ? "retries used up"
           : status == IBV_WC_REM_ACCESS_ERR ? "remote access refused"
                                             : "error";
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context) {
    LOCKED;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC)) return NULL;
    struct channel *c = calloc(1, sizeof *c);
    *c = (struct channel) {{context, ends[0]}, ends[1]};
    adopt(context, 1);
    return &c->verbs;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel) {
    LOCKED;
    if (channel->refcnt) return misuse("a channel was destroyed before its completion queues");
    close(channel->fd);
    close(((struct channel *) channel)->writer);
    adopt(channel->context, -1);
    free(channel);
    return 0;
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **queue, void **context) {
    return read(channel->fd, queue, sizeof *queue) == sizeof *queue ? 0 : -1;
}

void ibv_ack_cq_events(struct ibv_cq *queue, unsigned events) {}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int entries, void *own, struct ibv_comp_channel *channel,
                             int vector) {
    LOCKED;
    struct completions *q = calloc(1, sizeof *q);
    q->verbs = (struct ibv_cq) {.context = context, .channel = channel, .cqe = entries};
    while (q->mask < entries) q->mask = 2 * q->mask + 1;
    q->ring = calloc(q->mask + 1, sizeof *q->ring);
    if (channel) channel->refcnt++;
    adopt(context, 1);
    return &q->verbs;
}

int ibv_destroy_cq(struct ibv_cq *queue) {
    LOCKED;
    struct completions *q = (struct completions *) queue;
    if (q->users) return misuse("a completion queue was destroyed before its queue pairs");
    if (queue->channel) queue->channel->refcnt--;
    adopt(queue->context, -1);
    free(q->ring);
    free(q);
    return 0;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *domain, struct ibv_qp_init_attr *wanted) {
    static uint32_t last_number;
    LOCKED;
    if (wanted->cap.max_send_wr > set.queue_depth) return refuse(misuse("a queue is deeper than the device's limit"));
    if (!spend(&set.queue_pairs_left)) return refuse(ENOMEM);
    struct pair *p = calloc(1, sizeof *p);
    *p = (struct pair) {{.context = domain->context, .pd = domain, .send_cq = wanted->send_cq, .qp_num = ++last_number},
                        pairs, .last = &p->first, .depth = wanted->cap.max_send_wr};
    pairs = p;
    ((struct completions *) wanted->send_cq)->users++;
    count.queue_pairs++;
    adopt(domain->context, 1);
    return &p->verbs;
}

static int device_at(const struct ibv_ah_attr *path) { return (set.ethernet ? path->grh.dgid.raw[15] : path->dlid) - 1; }

static void drop_first(struct pair *p);

static int reset(struct pair *p) {
    if (set.firmware == 1) return count.resets_refused++, ETIMEDOUT;
    if (set.firmware == 2) return 0;
    while (p->first) drop_first(p);
    p->verbs.state = IBV_QPS_RESET;
    p->was_reset = 1;
    return 0;
}

int ibv_query_qp(struct ibv_qp *pair, struct ibv_qp_attr *out, int mask, struct ibv_qp_init_attr *initial) {
    LOCKED;
    if (set.firmware) return count.resets_refused++, EIO;
    out->qp_state = pair->state;
    return 0;
}

/* Resolving an address that is out of reach takes a real kernel a second. Here it takes until the test says. */
static int resolve_unwired(void) {
    count.unwired++;
    while (set.rail_only == 1) {
        pthread_mutex_unlock(&lock);
        usleep(1000);
        pthread_mutex_lock(&lock);
    }
    return ETIMEDOUT;
}

int ibv_modify_qp(struct ibv_qp *pair, struct ibv_qp_attr *to, int mask) {
    static const int required[] = {
        [IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
        [IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC
                        | IBV_QP_MIN_RNR_TIMER,
        [IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT};
    LOCKED;
    struct ibv_qp_attr *kept = &((struct pair *) pair)->attributes;
    if (to->qp_state == IBV_QPS_RESET && mask == IBV_QP_STATE) return reset((struct pair *) pair);
    if (((struct pair *) pair)->was_reset) return misuse("a queue pair was used again after its reset");
    if (to->qp_state != pair->state + 1 || to->qp_state > IBV_QPS_RTS || mask != (required[to->qp_state] | IBV_QP_STATE))
        return misuse("a queue pair did not go straight from RESET to RTS with the required attributes");
    if (to->qp_state == IBV_QPS_INIT) {
        if (to->qp_access_flags & ~IBV_ACCESS_REMOTE_READ) return misuse("a queue pair lets its peer write");
        kept->qp_access_flags = to->qp_access_flags;
    } else if (to->qp_state == IBV_QPS_RTR) {
        if (set.ethernet && !to->ah_attr.is_global) return misuse("a RoCE path has no global route");
        if (set.unresolved >> device_at(&to->ah_attr) & 1) return ETIMEDOUT;
        if (set.rail_only && device_at(&to->ah_attr) != context_of(pair->context)->index) return resolve_unwired();
        kept->ah_attr = to->ah_attr;
        kept->dest_qp_num = to->dest_qp_num;
        kept->rq_psn = to->rq_psn;
    } else {
        if (to->retry_cnt > 6 || !to->timeout) return misuse("a queue pair would retry for ever");
        if (to->max_rd_atomic < 1 || to->max_rd_atomic > 16) return misuse("the reads in flight are out of range");
        kept->sq_psn = to->sq_psn;
    }
    pair->state = to->qp_state;
    progress();
    return 0;
}

static void drop_first(struct pair *p) {
    struct read *r = p->first;
    if (!(p->first = r->next)) p->last = &p->first;
    count.in_flight--;
    free(r);
}

int ibv_destroy_qp(struct ibv_qp *pair) {
    LOCKED;
    struct pair *p = (struct pair *) pair;
    if (set.destroy_fails) return count.destroys_refused++, EIO;
    /* Like mlx5, it reports success whatever the firmware did. */
    if (set.firmware && p->first) misuse("a queue pair was taken for stopped while its reads went on");
    while (p->first) drop_first(p);
    UNLINK(pairs, p);
    ((struct completions *) pair->send_cq)->users--;
    count.queue_pairs--;
    adopt(pair->context, -1);
    free(p);
    return 0;
}

static void complete(struct pair *p, uint64_t tag, enum ibv_wc_status status) {
    struct completions *q = (struct completions *) p->verbs.send_cq;
    if (q->tail - q->head >= q->verbs.cqe) return (void) misuse("a completion queue overran");
    q->ring[q->tail++ & q->mask] =
        (struct ibv_wc) {.wr_id = tag, .status = status, .qp_num = p->verbs.qp_num, .src_qp = p->done};
    if (q->armed && write(((struct channel *) q->verbs.channel)->writer, &q, sizeof q) < 0) abort();
    q->armed = 0;
}

static enum ibv_wc_status carry_out(struct pair *p, struct read *r) {
    struct pair *peer = pair_numbered(p->attributes.dest_qp_num);
    long cut = set.down | set.silent | set.fatal;
    if (p->verbs.state == IBV_QPS_ERR) return IBV_WC_WR_FLUSH_ERR;
    if (!peer || peer->verbs.state != IBV_QPS_RTS || peer->attributes.dest_qp_num != p->verbs.qp_num
        || peer->attributes.rq_psn != p->attributes.sq_psn
        || context_of(peer->verbs.context)->index != device_at(&p->attributes.ah_attr)
        || has(cut, p->verbs.context) || has(cut, peer->verbs.context))
        return IBV_WC_RETRY_EXC_ERR;
    if (!(peer->attributes.qp_access_flags & IBV_ACCESS_REMOTE_READ)) return IBV_WC_REM_INV_REQ_ERR;
    if (!r->to.length) return IBV_WC_SUCCESS;
    char *to = resolve(p->verbs.pd, r->to.lkey, 0, r->to.addr, r->to.length);
    char *from = resolve(peer->verbs.pd, r->key, 1, r->from, r->to.length);
    if (!to || r->to.length > set.message_bytes) return misuse("a read is too long, or leaves its region"), IBV_WC_LOC_PROT_ERR;
    if (!from) return IBV_WC_REM_ACCESS_ERR;
    memcpy(to, from, r->to.length);
    (&count.bytes0)[context_of(p->verbs.context)->index] += r->to.length;
    return IBV_WC_SUCCESS;
}

/* Packets to a queue pair that is yet to be connected are dropped, and sent again for some seconds. */
static int awaits_peer(struct pair *p) {
    struct pair *peer = pair_numbered(p->attributes.dest_qp_num);
    return peer && peer->verbs.state < IBV_QPS_RTS && !peer->was_reset && !set.unresolved;
}

static void advance(struct pair *p) {
    while (p->first && !awaits_peer(p) && (!p->first->to.length || spend(&set.reads_left))) {
        enum ibv_wc_status status = carry_out(p, p->first);
        p->done++;
        if (status != IBV_WC_SUCCESS) p->verbs.state = IBV_QPS_ERR;
        if (status != IBV_WC_SUCCESS || p->first->signalled) complete(p, p->first->tag, status);
        drop_first(p);
    }
}

void progress(void) {
    for (struct pair *p = pairs; p; p = p->next) {
        if (p->first && set.false_error) {
            set.false_error = 0;
            complete(p, p->first->tag, IBV_WC_RETRY_EXC_ERR);
        }
        advance(p);
    }
}

static int enqueue(struct pair *p, struct ibv_send_wr *request) {
    if (p->verbs.state != IBV_QPS_RTS && p->verbs.state != IBV_QPS_ERR) return misuse("a post came before RTS");
    if (request->opcode != IBV_WR_RDMA_READ || request->num_sge > 1) return misuse("a request is no plain read");
    if (p->posted - p->freed == p->depth) return misuse("a send queue overran"), ENOMEM;
    if (request->num_sge && !spend(&set.posts_left)) return set.posts_left = -1, EINVAL;
    struct read *r = calloc(1, sizeof *r);
    *r = (struct read) {NULL, request->wr_id, request->wr.rdma.remote_addr, request->wr.rdma.rkey,
                        request->send_flags & IBV_SEND_SIGNALED};
    if (request->num_sge) {
        r->to = *request->sg_list;
        count.reads++;
        count.signalled += !!r->signalled;
    }
    *p->last = r;
    p->last = &r->next;
    p->posted++;
    count.in_flight++;
    return 0;
}

static int post(struct ibv_qp *pair, struct ibv_send_wr *request, struct ibv_send_wr **refused) {
    LOCKED;
    int error = 0;
    count.posts += request->num_sge;
    while (request && !(error = enqueue((struct pair *) pair, request))) request = request->next;
    if (error) *refused = request;
    advance((struct pair *) pair);
    return error;
}

static int take(struct ibv_cq *queue, int most, struct ibv_wc *out) {
    struct completions *q = (struct completions *) queue;
    int taken = 0;
    while (taken < most && q->head != q->tail) out[taken++] = q->ring[q->head++ & q->mask];
    return taken;
}

static int take_and_free(struct ibv_cq *queue, int most, struct ibv_wc *out) {
    LOCKED;
    int taken = take(queue, most, out);
    for (int i = 0; i < taken; i++) {
        struct pair *p = pair_numbered(out[i].qp_num);
        if (p) p->freed = out[i].src_qp;
    }
    return taken;
}

static int arm(struct ibv_cq *queue, int solicited_only) {
    LOCKED;
    ((struct completions *) queue)->armed = 1;
    return 0;
}

/* The least that any provider does: it walks the chain, and completes what is signalled. One thread calls it. */
static int post_idly(struct ibv_qp *pair, struct ibv_send_wr *request, struct ibv_send_wr **refused) {
    long reads = 0;
    for (; request; request = request->next, reads++)
        if (request->send_flags & IBV_SEND_SIGNALED) complete((struct pair *) pair, request->wr_id, IBV_WC_SUCCESS);
    count.reads += reads;
    return 0;
}

void give_operations(struct ibv_context_ops *operations) {
    operations->post_send = set.idle ? post_idly : post;
    operations->poll_cq = set.idle ? take : take_and_free;
    operations->req_notify_cq = arm;
}
