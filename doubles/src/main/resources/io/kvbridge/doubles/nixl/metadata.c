// What agents tell each other. A blob begins as a real one does, with the agent's name; the rest is the double's own.
#include "model.h"

static const char START[] = "nixlSerDes|Agent";
enum { START_BYTES = sizeof START - 1 };

struct header {
    // All zero in partial metadata that holds keys only.
    struct address address;
    size_t regions;
};

static int export(struct agent *agent, bool with_address, const struct list *regions, void **blob, size_t *bytes) {
    size_t name_bytes = strlen(agent->name);
    struct header header = {with_address ? agent->address : (struct address){0}, regions->count};
    FILE *out = open_memstream((char **)blob, bytes);
    fputs(START, out);
    fwrite(&name_bytes, sizeof name_bytes, 1, out);
    fputs(agent->name, out);
    fwrite(&header, sizeof header, 1, out);
    fwrite(regions->ranges, sizeof *regions->ranges, regions->count, out);
    return fclose(out) ? FAILED : OK;
}

int nixl_capi_get_local_md(void *handle, void **blob, size_t *bytes) {
    ENTER(handle);
    return agent->has_backend ? export(agent, true, &agent->regions, blob, bytes) : FAILED;
}

int nixl_capi_get_local_partial_md(void *handle, void *regions, void **blob, size_t *bytes, void *options) {
    ENTER(handle);
    struct list *wanted = regions, found = {0};
    for (size_t i = 0; i < wanted->count; i++) {
        struct range *region = covering(&agent->regions, &wanted->ranges[i]);
        if (region && region->bytes == wanted->ranges[i].bytes) list_add(&found, *region);
    }
    int status = found.count == wanted->count ? export(agent, !found.count, &found, blob, bytes) : FAILED;
    free(found.ranges);
    return status;
}

static struct peer *named_peer(struct agent *agent, const char *name) {
    struct peer *peer = agent->peers;
    while (peer && strcmp(peer->name, name)) peer = peer->next;
    return peer;
}

struct peer *loaded_peer(struct agent *agent, const char *name) {
    struct peer *peer = named_peer(agent, name);
    return peer && peer->loaded ? peer : NULL;
}

void drop_peer(struct peer *peer) {
    peer->loaded = false;
    peer->regions.count = 0;
    peer->epoch++;
}

// A region that is already known keeps its key, and an older region that covers a newer one goes on being used.
static bool add_regions(struct peer *peer, size_t count, const char *at, const char *end) {
    if (count != (end - at) / sizeof(struct range)) return false;
    for (struct range region; count--; at += sizeof region) {
        memcpy(&region, at, sizeof region);
        struct range *known = covering(&peer->regions, &region);
        if (!known || known->bytes != region.bytes) list_add(&peer->regions, region);
        else if (known->nonce != region.nonce) return false;
    }
    return true;
}

static int load(struct agent *agent, const char *name, const char *at, const char *end) {
    struct header header;
    memcpy(&header, at, sizeof header);
    struct peer *peer = named_peer(agent, name);
    if (!peer) {
        peer = allocate(sizeof *peer);
        *peer = (struct peer){agent->peers, strdup(name)};
        agent->peers = peer;
    }
    if (peer->ruined || !strcmp(name, agent->name)) return FAILED;
    if (peer->loaded ? header.address.id && header.address.id != peer->address.id : !header.address.id) return FAILED;
    if (header.address.id) peer->address = header.address;
    peer->loaded = add_regions(peer, header.regions, at + sizeof header, end);
    if (peer->loaded) return OK;
    drop_peer(peer);
    peer->ruined = true;
    return FAILED;
}

int nixl_capi_load_remote_md(void *handle, const void *blob, size_t bytes, char **name_out) {
    ENTER(handle);
    size_t name_bytes, fixed = START_BYTES + sizeof name_bytes + sizeof(struct header);
    if (bytes < fixed || memcmp(blob, START, START_BYTES)) return FAILED;
    memcpy(&name_bytes, (const char *)blob + START_BYTES, sizeof name_bytes);
    if (name_bytes > bytes - fixed) return FAILED;
    const char *name_at = (const char *)blob + START_BYTES + sizeof name_bytes;
    char *name = strndup(name_at, name_bytes);
    int status = load(agent, name, name_at + name_bytes, (const char *)blob + bytes);
    if (status == OK) *name_out = name;
    else free(name);
    return status;
}

int nixl_capi_invalidate_remote_md(void *handle, const char *name) {
    ENTER(handle);
    struct peer *peer = loaded_peer(agent, name);
    if (peer) drop_peer(peer);
    return peer ? OK : FAILED;
}
