/* The verbs double's settings, devices, ports, events and regions. */
#include "verbs_double.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#undef ibv_query_port
#define DEFAULT(name, value) .name = value,

struct settings set = {SETTINGS(DEFAULT)};
struct counts count;
pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct ibv_device devices[MAX_DEVICES];
static struct context *contexts;
static struct region *regions;
static char sysfs[200] = "/nonexistent";
static void *(*device_bytes)(uint64_t, size_t);

int misuse(const char *what) {
    fprintf(stderr, "verbs double: %s\n", what);
    count.misuses++;
    return EINVAL;
}

void *refuse(int error) {
    errno = error;
    return NULL;
}

int spend(long *left) { return *left < 0 || (*left > 0 && (*left)--); }

void adopt(struct ibv_context *context, int change) {
    context_of(context)->children += change;
    count.objects += change;
}

static void announce(long mask, enum ibv_event_type type) {
    struct ibv_async_event event = {.element.port_num = 1, .event_type = type};
    for (struct context *c = contexts; c; c = c->next)
        if (has(mask, &c->verbs) && write(c->event_writer, &event, sizeof event) < 0) abort();
}

static long *find(const char *wanted) {
#define SETTING(name, value) if (!strcmp(wanted, #name)) return &set.name;
#define COUNT(name) if (!strcmp(wanted, #name)) return &count.name;
    SETTINGS(SETTING) COUNTS(COUNT)
    abort();
}

void verbs_double_set(const char *name, long value) {
    LOCKED;
    struct settings before = set;
    *find(name) = value;
    announce(set.down & ~before.down, IBV_EVENT_PORT_ERR);
    announce(before.down & ~set.down, IBV_EVENT_PORT_ACTIVE);
    announce(set.fatal & ~before.fatal, IBV_EVENT_DEVICE_FATAL);
    progress();
}

long verbs_double_get(const char *name) {
    LOCKED;
    return *find(name);
}

/* Restores the defaults. The devices then claim to lie in this sysfs, and to reach the memory of this GPU double. */
void verbs_double_reset(const char *sysfs_root, const char *gpu_double) {
    LOCKED;
    set = (struct settings) {SETTINGS(DEFAULT)};
    count = (struct counts) {0};
    snprintf(sysfs, sizeof sysfs, "%s", sysfs_root);
    device_bytes = *gpu_double ? dlsym(dlopen(gpu_double, RTLD_NOW), "kvbridge_double_device_bytes") : NULL;
}

struct ibv_device **ibv_get_device_list(int *found) {
    LOCKED;
    struct ibv_device **list = calloc(MAX_DEVICES + 1, sizeof *list);
    for (int i = 0; i < set.devices; i++) {
        list[i] = &devices[i];
        list[i]->transport_type = IBV_TRANSPORT_IB;
        snprintf(list[i]->name, sizeof list[i]->name, "double%d", i);
        snprintf(list[i]->ibdev_path, sizeof list[i]->ibdev_path, "%s/class/infiniband/double%d", sysfs, i);
    }
    if (found) *found = set.devices;
    return list;
}

void ibv_free_device_list(struct ibv_device **list) { free(list); }

struct ibv_context *ibv_open_device(struct ibv_device *device) {
    LOCKED;
    int ends[2];
    if (!spend(&set.opens_left)) return refuse(EMFILE);
    if (pipe2(ends, O_CLOEXEC)) return NULL;
    struct context *c = calloc(1, sizeof *c);
    *c = (struct context) {{.device = device, .async_fd = ends[0]}, contexts, device - devices, ends[1], 0, set.host};
    give_operations(&c->verbs.ops);
    contexts = c;
    count.objects++;
    return &c->verbs;
}

int ibv_close_device(struct ibv_context *context) {
    LOCKED;
    struct context *c = context_of(context);
    if (c->children) return misuse("a device was closed before its objects");
    UNLINK(contexts, c);
    close(context->async_fd);
    close(c->event_writer);
    free(c);
    count.objects--;
    return 0;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *out) {
    LOCKED;
    *out = (struct ibv_device_attr) {.phys_port_cnt = set.ports, .max_mr_size = set.region_bytes, .max_qp_wr = set.queue_depth,
                                     .max_cqe = 1 << 16, .max_qp_rd_atom = 16, .max_qp_init_rd_atom = 16};
    return 0;
}

int ibv_query_port(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *out) {
    LOCKED;
    *(struct ibv_port_attr *) out = (struct ibv_port_attr) {
        .state = has(set.down, context) ? IBV_PORT_DOWN : IBV_PORT_ACTIVE,
        .link_layer = set.ethernet ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND,
        .lid = set.ethernet ? 0 : context_of(context)->index + 1,
        .active_mtu = IBV_MTU_4096,
        .max_msg_sz = set.message_bytes,
        .active_width = has(set.slow, context) ? 1 : 2,
        .active_speed = has(set.slow, context) ? 32 : 128};
    return 0;
}

/* On RoCE, as on a real NIC: a link-local and an IPv4 address, each as version 1 and 2. The last byte names the device. */
ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *out, size_t room, uint32_t flags,
                             size_t entry_bytes) {
    LOCKED;
    int entries = set.ethernet ? 4 : 1;
    for (int i = 0; i < entries; i++) {
        union ibv_gid link_local = {{0xfe, 0x80}}, ipv4 = {{[10] = 0xff, 0xff, 203, 0, 113}};
        int type = !set.ethernet ? IBV_GID_TYPE_IB : i % 2 ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_ROCE_V1;
        out[i] = (struct ibv_gid_entry) {i < 2 ? link_local : ipv4, i, 1, type};
        out[i].gid.raw[13] += context_of(context)->host;
        out[i].gid.raw[15] = context_of(context)->index + 1;
    }
    if (set.ethernet && set.foreign_gid) {
        out[entries] = (struct ibv_gid_entry) {{{[10] = 0xff, 0xff, 127, 0, 0, 1}}, entries, 1, IBV_GID_TYPE_ROCE_V2};
        entries++;
    }
    return entries;
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event) {
    return read(context->async_fd, event, sizeof *event) == sizeof *event ? 0 : -1;
}

void ibv_ack_async_event(struct ibv_async_event *event) {}

const char *ibv_event_type_str(enum ibv_event_type type) { return type == IBV_EVENT_DEVICE_FATAL ? "fatal" : "event"; }

const char *ibv_port_state_str(enum ibv_port_state state) { return state == IBV_PORT_ACTIVE ? "active" : "down"; }

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context) {
    LOCKED;
    struct ibv_pd *domain = calloc(1, sizeof *domain);
    domain->context = context;
    adopt(context, 1);
    return domain;
}

int ibv_dealloc_pd(struct ibv_pd *domain) {
    LOCKED;
    if (context_of(domain->context)->children > 1) return misuse("a protection domain was freed before what uses it");
    adopt(domain->context, -1);
    free(domain);
    return 0;
}

static struct region *add_region(struct ibv_pd *domain, uint64_t address, size_t bytes, char *memory, unsigned access) {
    static uint32_t last_key;
    if (bytes > (uint64_t) set.region_bytes) return refuse(misuse("a region is past the device's limit"));
    if (access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)) return refuse(misuse("a peer could write"));
    if (!spend(&set.regions_left)) return refuse(ENOMEM);
    struct region *r = calloc(1, sizeof *r);
    last_key += 2;
    *r = (struct region) {
        {.context = domain->context, .pd = domain, .length = bytes, .lkey = last_key, .rkey = last_key + 1},
        regions, address, memory, .access = access};
    regions = r;
    count.regions++;
    count.relaxed_regions += !!(access & IBV_ACCESS_RELAXED_ORDERING);
    adopt(domain->context, 1);
    return r;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *domain, void *start, size_t bytes, uint64_t address, unsigned access) {
    LOCKED;
    char *on_gpu = device_bytes ? device_bytes((uint64_t) start, bytes) : NULL;
    if (on_gpu && !has(set.peer_memory, domain->context)) return refuse(EFAULT);
    struct region *r = add_region(domain, address, bytes, on_gpu ? on_gpu : start, access);
    count.peer_regions += r && on_gpu;
    return (struct ibv_mr *) r;
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *domain, uint64_t offset, size_t bytes, uint64_t address, int fd,
                                 int access) {
    LOCKED;
    struct stat file;
    if (!has(set.dma_buf, domain->context)) return refuse(EOPNOTSUPP);
    if (!spend(&set.dma_buf_left)) return refuse(ENOMEM);
    /* The GPU doubles' dma-buf is a file that starts at the descriptor's position. */
    offset += lseek(fd, 0, SEEK_CUR);
    if (fstat(fd, &file) || offset + bytes > file.st_size) return refuse(misuse("a region lies outside its dma-buf"));
    if ((offset ^ address) % 4096) return refuse(misuse("a dma-buf's offset and address differ within a page"));
    size_t lead = offset % 4096;
    char *mapping = mmap(NULL, lead + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset - lead);
    if (mapping == MAP_FAILED) return NULL;
    struct region *r = add_region(domain, address, bytes, mapping + lead, access);
    if (!r) return munmap(mapping, lead + bytes), NULL;
    r->mapping = mapping;
    r->mapped = lead + bytes;
    count.dma_buf_regions++;
    return &r->verbs;
}

int ibv_dereg_mr(struct ibv_mr *region) {
    LOCKED;
    struct region *r = (struct region *) region;
    UNLINK(regions, r);
    if (r->mapping) munmap(r->mapping, r->mapped);
    count.regions--;
    adopt(region->context, -1);
    free(r);
    return 0;
}

char *resolve(struct ibv_pd *domain, uint32_t key, int remote, uint64_t address, uint32_t bytes) {
    for (struct region *r = regions; r; r = r->next) {
        uint64_t offset = address - r->address;
        if (r->verbs.pd == domain && key == (remote ? r->verbs.rkey : r->verbs.lkey) && offset < r->verbs.length
            && bytes <= r->verbs.length - offset
            && r->access & (remote ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_LOCAL_WRITE))
            return r->bytes + offset;
    }
    return NULL;
}
