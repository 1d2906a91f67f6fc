// What NIXL does over UCX's verbs transport. Run it in scripts/rxe-vm, linked with libnixl_capi.so.
//
// It exits 1 unless destroying the reader's agent stops its reads and frees its queue pairs. It also counts the queue
// pairs that unloading a peer leaves behind.
#define _GNU_SOURCE
#include <nixl.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define MUST(call) ((call) >= 0 ? (void)0 : (fputs(#call " failed\n", stderr), _exit(2)))

enum { BYTES = 2 << 20, RANGES = 64, TRIALS = 10, DATA = 7 };

static volatile unsigned char buffer[BYTES];
static char metadata[1 << 16];
static size_t metadata_bytes;

static void *start(const char *name) {
    struct nixl_capi_agent_config_s config = {.enable_prog_thread = true, .num_workers = 1, .pthr_delay_us = 100000};
    void *agent, *params, *backend, *regions;
    MUST(nixl_capi_create_configured_agent(name, &config, &agent));
    MUST(nixl_capi_create_params(&params));
    MUST(nixl_capi_create_backend(agent, "UCX", params, &backend));
    MUST(nixl_capi_create_reg_dlist(NIXL_CAPI_MEM_DRAM, &regions));
    MUST(nixl_capi_reg_dlist_add_desc(regions, (uintptr_t)buffer, BYTES, 0, NULL, 0));
    MUST(nixl_capi_register_mem(agent, regions, NULL));
    return agent;
}

static void serve(int channel) {
    void *blob;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setenv("UCX_NET_DEVICES", "rxe0:1", 1);
    memset((void *)buffer, DATA, BYTES);
    MUST(nixl_capi_get_local_md(start("source"), &blob, &metadata_bytes));
    MUST(write(channel, blob, metadata_bytes));
    for (;;) pause();
}

// Loads the source and starts to read its buffer, which has the same address as this one.
static void *post(void *agent, size_t bytes) {
    char *name;
    void *list, *request;
    memset((void *)buffer, 0, BYTES);
    MUST(nixl_capi_load_remote_md(agent, metadata, metadata_bytes, &name));
    MUST(nixl_capi_create_xfer_dlist(NIXL_CAPI_MEM_DRAM, &list));
    // With gaps, so that NIXL does not merge the ranges.
    for (size_t at = 0; at < bytes; at += BYTES / RANGES) {
        MUST(nixl_capi_xfer_dlist_add_desc(list, (uintptr_t)buffer + at, BYTES / RANGES - 64, 0));
    }
    MUST(nixl_capi_create_xfer_req(agent, NIXL_CAPI_XFER_OP_READ, list, list, name, &request, NULL));
    MUST(nixl_capi_post_xfer_req(agent, request, NULL));
    return request;
}

static bool landed(void) { return memchr((void *)buffer, DATA, BYTES); }

// Stops a read in mid-copy, and says whether bytes landed afterwards.
static bool lands_late(int trial, bool destroy) {
    char name[32];
    snprintf(name, sizeof name, "reader-%d-%d", trial, destroy);
    void *agent = start(name), *request = post(agent, BYTES);
    while (!landed()) MUST(nixl_capi_get_xfer_status(agent, request));
    if (buffer[BYTES - 65] == DATA) fputs("the read ended too soon\n", stderr), _exit(2);
    nixl_capi_release_xfer_req(agent, request);
    if (destroy) MUST(nixl_capi_destroy_agent(agent));
    memset((void *)buffer, 0, BYTES);
    sleep(1);
    bool late = landed();
    if (!destroy) MUST(nixl_capi_destroy_agent(agent));
    return late;
}

static int queue_pairs(const char *device) {
    char command[96];
    int count = -1;
    snprintf(command, sizeof command, "rdma resource show qp link %s/1 | grep -c 'type RC'", device);
    FILE *output = popen(command, "r");
    MUST(fscanf(output, "%d", &count));
    pclose(output);
    return count;
}

int main(void) {
    int channel[2], control = 0, late = 0;
    setenv("UCX_TLS", "rc_verbs,ud_verbs", 1);
    setenv("UCX_NET_DEVICES", "rxe1:1", 1);
    // On so slow a device UCX would read into buffers of its own. A real NIC writes straight to the destination.
    setenv("UCX_ZCOPY_THRESH", "1024", 1);
    setenv("UCX_KEEPALIVE_INTERVAL", "1s", 1);
    setenv("UCX_RESOLVE_REMOTE_EP_ID", "off", 1);  // as a bridge has it
    MUST(pipe(channel));
    if (fork() == 0) serve(channel[1]);
    close(channel[1]);
    MUST((long)(metadata_bytes = read(channel[0], metadata, sizeof metadata)) - 1);

    void *agent = start("reloader");
    int after_first = 0, source_after_first = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        void *request = post(agent, 1);
        int status;
        while ((status = nixl_capi_get_xfer_status(agent, request)) == NIXL_CAPI_IN_PROG) usleep(1000);
        MUST(status);
        MUST(nixl_capi_release_xfer_req(agent, request));
        MUST(nixl_capi_invalidate_remote_md(agent, "source"));
        sleep(1);
        if (trial == 0) after_first = queue_pairs("rxe1"), source_after_first = queue_pairs("rxe0");
    }
    int leaked = queue_pairs("rxe1") - after_first;
    printf("%d more unloads left %d more queue pairs here and %d at the source\n", TRIALS - 1, leaked,
           queue_pairs("rxe0") - source_after_first);
    MUST(nixl_capi_destroy_agent(agent));
    for (int seconds = 0; seconds < 90 && queue_pairs("rxe0") > source_after_first; seconds++) sleep(1);
    int left = queue_pairs("rxe1");
    printf("after the agent was destroyed: %d here and %d at the source\n", left, queue_pairs("rxe0"));
    fflush(stdout);

    MUST(system("tc qdisc replace dev veth0 root netem limit 100000 delay 20ms rate 8mbit"));
    for (int trial = 0; trial < TRIALS; trial++) {
        control += trial < 3 && lands_late(trial, false);
        late += lands_late(trial, true);
    }
    printf("bytes landed after %d of 3 releases, and after %d of %d destroyed agents\n", control, late, TRIALS);
    fflush(stdout);
    _exit(control == 0 || late > 0 || left > 0);
}
