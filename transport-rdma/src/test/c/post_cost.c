/*
 * post_cost BLOCK_BYTES: the nanoseconds that C pays to post and poll one read, against the verbs double's idle provider.
 *
 * It reads 256 planes of 4096 shuffled blocks in the chains that kvbridge makes by default, and is otherwise as lean as
 * C gets: requests linked once, one region a side, no merging of neighbours and no checks.
 */
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { PLANES = 256, BLOCKS = 4096, LANES = 8, LONGEST_CHAIN = 64, CHAIN_BYTES = 1 << 20, ROUNDS = 31 };

void verbs_double_set(const char *name, long value);

static struct ibv_send_wr requests[LONGEST_CHAIN + 1];
static struct ibv_sge entries[LONGEST_CHAIN];
static int from[BLOCKS], to[BLOCKS];

static void shuffle(int *ids) {
    for (int i = 0; i < BLOCKS; i++) {
        int j = rand() % (i + 1);
        ids[i] = ids[j];
        ids[j] = i;
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static int ascending(const void *a, const void *b) { return *(double *) a < *(double *) b ? -1 : 1; }

static void pull(struct ibv_qp **lanes, struct ibv_cq *queue, uint64_t block_bytes, int chain, uint32_t key) {
    struct ibv_wc done[32];
    struct ibv_send_wr *refused, *last = &requests[chain - 1];
    int lane = 0;
    for (uint64_t plane = 0; plane < PLANES; plane++) {
        uint64_t offset = plane * BLOCKS * block_bytes;
        for (int block = 0; block < BLOCKS; block += chain) {
            for (int i = 0; i < chain; i++) {
                requests[i].wr.rdma.remote_addr = (1L << 44) + offset + from[block + i] * block_bytes;
                requests[i].wr.rdma.rkey = key;
                entries[i] = (struct ibv_sge) {(1L << 45) + offset + to[block + i] * block_bytes, block_bytes, key};
            }
            last->wr_id = lane;
            last->next = NULL;
            last->send_flags = IBV_SEND_SIGNALED;
            if (ibv_post_send(lanes[lane], requests, &refused)) exit(1);
            last->next = last + 1;
            last->send_flags = 0;
            if (++lane < LANES) continue;
            lane = 0;
            if (ibv_poll_cq(queue, 32, done) != LANES) exit(1);
            for (int i = 0; i < LANES; i++)
                if (done[i].status != IBV_WC_SUCCESS) exit(1);
        }
    }
}

int main(int count, char **arguments) {
    long block_bytes = count == 2 ? atol(arguments[1]) : 0;
    if (block_bytes < 1 || block_bytes > CHAIN_BYTES || block_bytes & (block_bytes - 1)) {
        fprintf(stderr, "usage: post_cost BLOCK_BYTES, a power of two up to %d\n", CHAIN_BYTES);
        return 2;
    }
    verbs_double_set("idle", 1);
    struct ibv_context *context = ibv_open_device(ibv_get_device_list(NULL)[0]);
    struct ibv_pd *domain = ibv_alloc_pd(context);
    struct ibv_cq *queue = ibv_create_cq(context, LANES * 256, NULL, NULL, 0);
    struct ibv_qp *lanes[LANES];
    for (int i = 0; i < LANES; i++)
        lanes[i] = ibv_create_qp(domain, &(struct ibv_qp_init_attr) {.send_cq = queue, .cap.max_send_wr = 256});
    for (int i = 0; i < LONGEST_CHAIN; i++)
        requests[i] = (struct ibv_send_wr) {0, &requests[i + 1], &entries[i], 1, IBV_WR_RDMA_READ};
    shuffle(from);
    shuffle(to);

    int chain = CHAIN_BYTES / block_bytes < LONGEST_CHAIN ? CHAIN_BYTES / block_bytes : LONGEST_CHAIN;
    double nanos[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = now();
        pull(lanes, queue, block_bytes, chain, round);
        nanos[round] = (now() - start) / (PLANES * BLOCKS);
    }
    qsort(nanos, ROUNDS, sizeof *nanos, ascending);
    printf("%.3f\n", nanos[ROUNDS / 2]);
}
