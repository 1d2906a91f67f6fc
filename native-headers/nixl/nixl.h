// The part of NIXL's C ABI (libnixl_capi.so) that kvbridge calls. NIXL installs no header for it.
//
// Every handle is an opaque pointer, and every enum an int. Every function but nixl_capi_is_stub returns a status.
#ifndef KVBRIDGE_NIXL_H
#define KVBRIDGE_NIXL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NIXL_CAPI_ERROR_INVALID_STATE = -3, NIXL_CAPI_ERROR_BACKEND = -2, NIXL_CAPI_SUCCESS = 0, NIXL_CAPI_IN_PROG = 1 };
enum { NIXL_CAPI_MEM_DRAM = 0, NIXL_CAPI_MEM_VRAM = 1 };
enum { NIXL_CAPI_THREAD_SYNC_NONE = 0 };
enum { NIXL_CAPI_XFER_OP_READ = 0 };

struct nixl_capi_agent_config_s {
    bool enable_prog_thread;
    bool enable_listen_thread;
    int listen_port;
    int thread_sync;
    unsigned num_workers;
    uint64_t pthr_delay_us;
    uint64_t lthr_delay_us;
    bool capture_telemetry;
};

bool nixl_capi_is_stub(void);
int nixl_capi_mem_type_to_string(int memory_type, const char **text);

// Agents and backends. Destroying a backend frees only the handle: the backend lives as long as its agent.
int nixl_capi_create_configured_agent(const char *name, const struct nixl_capi_agent_config_s *config, void **agent);
int nixl_capi_destroy_agent(void *agent);
int nixl_capi_create_params(void **params);
int nixl_capi_params_add(void *params, const char *key, const char *value);
int nixl_capi_destroy_params(void *params);
int nixl_capi_create_backend(void *agent, const char *plugin, void *params, void **backend);
int nixl_capi_destroy_backend(void *backend);

// Registration. Here and below, `options` may be null.
int nixl_capi_create_reg_dlist(int memory_type, void **regions);
int nixl_capi_reg_dlist_add_desc(
    void *regions, uintptr_t address, size_t bytes, uint64_t device, const void *extra, size_t extra_bytes);
int nixl_capi_destroy_reg_dlist(void *regions);
int nixl_capi_register_mem(void *agent, void *regions, void *options);
int nixl_capi_deregister_mem(void *agent, void *regions, void *options);

// Metadata. The caller frees `blob` and `peer` with libc's free. Partial metadata of no regions says how to connect;
// that of some regions holds their keys and nothing else.
int nixl_capi_get_local_md(void *agent, void **blob, size_t *bytes);
int nixl_capi_get_local_partial_md(void *agent, void *regions, void **blob, size_t *bytes, void *options);
int nixl_capi_load_remote_md(void *agent, const void *blob, size_t bytes, char **peer);
int nixl_capi_invalidate_remote_md(void *agent, const char *peer);

// Descriptor lists, and lists prepared from them. An empty `peer` stands for the agent itself.
int nixl_capi_create_xfer_dlist(int memory_type, void **list);
int nixl_capi_xfer_dlist_add_desc(void *list, uintptr_t address, size_t bytes, uint64_t device);
int nixl_capi_destroy_xfer_dlist(void *list);
int nixl_capi_prep_xfer_dlist(void *agent, const char *peer, void *list, void **prepared, void *options);
int nixl_capi_release_xfer_dlist_handle(void *agent, void *prepared);

// Requests. One is released and then destroyed; neither stops its bytes.
int nixl_capi_create_xfer_req(
    void *agent, int operation, void *local_list, void *remote_list, const char *peer, void **request, void *options);
int nixl_capi_make_xfer_req(
    void *agent, int operation, void *local_prepared, const int *local_indices, size_t local_count,
    void *remote_prepared, const int *remote_indices, size_t remote_count, void **request, void *options);
int nixl_capi_post_xfer_req(void *agent, void *request, void *options);
int nixl_capi_get_xfer_status(void *agent, void *request);
int nixl_capi_release_xfer_req(void *agent, void *request);
int nixl_capi_destroy_xfer_req(void *request);

// Notifications. What a map hands out lives as long as the map.
int nixl_capi_gen_notif(void *agent, const char *peer, const void *message, size_t bytes, void *options);
int nixl_capi_create_notif_map(void **map);
int nixl_capi_get_notifs(void *agent, void *map, void *options);
int nixl_capi_notif_map_size(void *map, size_t *senders);
int nixl_capi_notif_map_get_agent_at(void *map, size_t index, const char **sender);
int nixl_capi_notif_map_get_notifs_size(void *map, const char *sender, size_t *messages);
int nixl_capi_notif_map_get_notif(void *map, const char *sender, size_t index, const void **message, size_t *bytes);
int nixl_capi_destroy_notif_map(void *map);

#endif
