// Agents, backends, registration, and the knobs that tests turn.
#include "model.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/random.h>

atomic_long counters[COUNTERS], knobs[KNOBS];

long nixl_double_count(int counter) { return counters[counter]; }

void nixl_double_set(int knob, long value) { knobs[knob] = value; }

void crash(const char *why) {
    fprintf(stderr, "NIXL double: %s\n", why);
    abort();
}

void *allocate(size_t bytes) {
    void *memory = calloc(1, bytes ? bytes : 1);
    if (!memory) crash("out of memory");
    return memory;
}

static uint64_t random_word(void) {
    uint64_t word;
    if (getrandom(&word, sizeof word, 0) != sizeof word) crash("no randomness");
    return word | 1;
}

static void stolen(int signal_number) { crash("UCX took a signal that the JVM needs"); }

static bool environment_is(const char *name, const char *value) { return getenv(name) && !strcmp(getenv(name), value); }

__attribute__((constructor)) static void load_like_ucx(void) {
    if (!environment_is("UCX_ERROR_SIGNALS", "")) signal(SIGSEGV, stolen);
    if (!environment_is("UCX_DEBUG_SIGNO", "0")) signal(SIGHUP, stolen);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
}

struct agent *enter(void *handle) {
    struct agent *agent = handle;
    if (atomic_exchange(&agent->in_call, true)) crash("two threads are inside one agent");
    return agent;
}

void leave(struct agent **agent) { (*agent)->in_call = false; }

bool nixl_capi_is_stub(void) { return false; }

int nixl_capi_mem_type_to_string(int memory_type, const char **text) {
    *text = memory_type == NIXL_CAPI_MEM_DRAM ? "DRAM" : memory_type == NIXL_CAPI_MEM_VRAM ? "VRAM" : "UNKNOWN";
    return OK;
}

int nixl_capi_create_configured_agent(const char *name, const struct nixl_capi_agent_config_s *config, void **out) {
    if (config->enable_listen_thread) crash("the listener would bind every interface");
    if (!*name) return FAILED;
    struct agent *agent = allocate(sizeof *agent);
    agent->name = strdup(name);
    agent->config = *config;
    agent->address = (struct address){getpid(), random_word()};
    agent->last_job = &agent->jobs;
    agent->last_message = &agent->inbox;
    pthread_mutex_init(&agent->lock, NULL);
    pthread_cond_init(&agent->posted, NULL);
    open_mailbox(agent);
    if (pthread_create(&agent->mover, NULL, move_bytes, agent)) crash("no thread");
    counters[AGENTS]++;
    counters[AGENTS_MADE]++;
    *out = agent;
    return OK;
}

static void withdraw(struct range *region) {
    *(volatile uint64_t *)region->proof = 0;
    free(region->proof);
    counters[REGIONS]--;
}

int nixl_capi_destroy_agent(void *handle) {
    if (knobs[FAIL_DESTROY]) return FAILED;
    struct agent *agent = enter(handle);
    if (agent->open_requests) crash("an agent was destroyed before its requests were released");
    pthread_mutex_lock(&agent->lock);
    agent->closing = true;
    pthread_cond_signal(&agent->posted);
    pthread_mutex_unlock(&agent->lock);
    pthread_join(agent->mover, NULL);
    close_mailbox(agent);
    for (size_t i = 0; i < agent->regions.count; i++) withdraw(&agent->regions.ranges[i]);
    for (struct peer *peer; (peer = agent->peers); free(peer)) {
        agent->peers = peer->next;
        free(peer->regions.ranges);
        free(peer->name);
    }
    free(agent->regions.ranges);
    free(agent->name);
    free(agent);
    counters[AGENTS]--;
    return OK;
}

struct params {
    bool without_tcp, without_cache;
};

int nixl_capi_create_params(void **params) {
    *params = allocate(sizeof(struct params));
    return OK;
}

int nixl_capi_params_add(void *params, const char *key, const char *value) {
    if (strcmp(key, "engine_config")) return OK;
    ((struct params *)params)->without_tcp = strstr(value, "TLS=^tcp");
    ((struct params *)params)->without_cache = strstr(value, "RCACHE_ENABLE=n");
    return OK;
}

int nixl_capi_destroy_params(void *params) {
    free(params);
    return OK;
}

int nixl_capi_create_backend(void *handle, const char *plugin, void *params, void **backend) {
    ENTER(handle);
    if (strcmp(plugin, "UCX") || agent->has_backend) return FAILED;
    agent->has_backend = true;
    agent->caches_registrations = !((struct params *)params)->without_cache;
    counters[TCP_AGENTS_MADE] += !((struct params *)params)->without_tcp;
    *backend = allocate(1);
    return OK;
}

int nixl_capi_destroy_backend(void *backend) {
    free(backend);
    return OK;
}

void list_add(struct list *list, struct range range) {
    if (list->count == list->room) {
        list->room = 2 * list->room + 16;
        list->ranges = realloc(list->ranges, list->room * sizeof range);
        if (!list->ranges) crash("out of memory");
    }
    list->ranges[list->count++] = range;
}

struct range *covering(const struct list *regions, const struct range *wanted) {
    for (struct range *region = regions->ranges; region < regions->ranges + regions->count; region++) {
        if (region->type == wanted->type && region->device == wanted->device && wanted->bytes <= region->bytes &&
            wanted->address - region->address <= region->bytes - wanted->bytes)
            return region;
    }
    return NULL;
}

int nixl_capi_create_xfer_dlist(int memory_type, void **out) {
    struct list *list = *out = allocate(sizeof *list);
    list->type = memory_type;
    counters[LISTS]++;
    return OK;
}

int nixl_capi_xfer_dlist_add_desc(void *list, uintptr_t address, size_t bytes, uint64_t device) {
    list_add(list, (struct range){address, bytes, device, ((struct list *)list)->type});
    return OK;
}

int nixl_capi_destroy_xfer_dlist(void *list) {
    free(((struct list *)list)->ranges);
    free(list);
    counters[LISTS]--;
    return OK;
}

int nixl_capi_create_reg_dlist(int memory_type, void **out) { return nixl_capi_create_xfer_dlist(memory_type, out); }

int nixl_capi_reg_dlist_add_desc(void *list, uintptr_t address, size_t bytes, uint64_t device, const void *extra,
                                 size_t extra_bytes) {
    return nixl_capi_xfer_dlist_add_desc(list, address, bytes, device);
}

int nixl_capi_destroy_reg_dlist(void *list) { return nixl_capi_destroy_xfer_dlist(list); }

// GPU memory is within reach only if NIXL_DOUBLE_GPU names the file of the GPU double that it belongs to.
static uintptr_t reach(const struct range *range) {
    const char *file = getenv("NIXL_DOUBLE_GPU");
    if (!file || range->type != NIXL_CAPI_MEM_VRAM) return range->address;
    void *(*device_bytes)(uint64_t, size_t) = dlsym(dlopen(file, RTLD_NOW), "kvbridge_double_device_bytes");
    return device_bytes ? (uintptr_t)device_bytes(range->address, range->bytes) : 0;
}

// Memory that the CPU cannot read is refused, as GPU memory is by a UCX that was built without its kind of GPU.
int nixl_capi_register_mem(void *handle, void *regions, void *options) {
    ENTER(handle);
    struct list *list = regions;
    char byte;
    if (knobs[FAIL_REGISTRATIONS]) return FAILED;
    for (size_t i = 0; i < list->count; i++) {
        if (!agent->has_backend || !read_process(getpid(), &byte, reach(&list->ranges[i]), 1)) return FAILED;
    }
    for (size_t i = 0; i < list->count; i++) {
        struct range region = list->ranges[i];
        region.reachable = reach(&region);
        region.proof = allocate(sizeof *region.proof);
        region.nonce = *region.proof = random_word();
        list_add(&agent->regions, region);
        counters[REGIONS]++;
    }
    return OK;
}

int nixl_capi_deregister_mem(void *handle, void *regions, void *options) {
    ENTER(handle);
    struct list *list = regions;
    for (size_t i = 0; i < list->count; i++) {
        struct range *region = covering(&agent->regions, &list->ranges[i]);
        if (!region || region->bytes != list->ranges[i].bytes) return FAILED;
        if (agent->caches_registrations) counters[REGIONS]--;
        else withdraw(region);
        *region = agent->regions.ranges[--agent->regions.count];
    }
    return OK;
}
