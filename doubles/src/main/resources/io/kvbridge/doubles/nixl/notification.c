// Notifications, as datagrams to an abstract Unix socket of each agent.
#include "model.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { MAX_DATAGRAM_BYTES = 128 << 10 };

struct map {
    struct message *messages;
};

static struct sockaddr_un socket_of(struct address address) {
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "kvbridge-nixl-double-%lx", address.id);
    return name;
}

static void collect(struct agent *agent) {
    pthread_mutex_lock(&agent->lock);
    for (ssize_t bytes; (bytes = recv(agent->socket, NULL, 0, MSG_DONTWAIT | MSG_PEEK | MSG_TRUNC)) > 0;) {
        struct message *message = allocate(sizeof *message + bytes);
        message->bytes = recv(agent->socket, message->sender_then_text, bytes, 0);
        *agent->last_message = message;
        agent->last_message = &message->next;
    }
    pthread_mutex_unlock(&agent->lock);
}

// The progress thread. Like the real one, it spins if its delay is 0.
static void *progress(void *handle) {
    struct agent *agent = handle;
    while (!agent->closing) {
        poll(&(struct pollfd){agent->socket, POLLIN}, 1, (agent->config.pthr_delay_us + 999) / 1000);
        collect(agent);
    }
    return NULL;
}

void open_mailbox(struct agent *agent) {
    struct sockaddr_un name = socket_of(agent->address);
    agent->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (bind(agent->socket, (struct sockaddr *)&name, sizeof name)) crash("no socket");
    if (agent->config.enable_prog_thread && pthread_create(&agent->receiver, NULL, progress, agent)) crash("no thread");
}

static void free_messages(struct message *message) {
    for (struct message *next; message; message = next) {
        next = message->next;
        free(message);
    }
}

void close_mailbox(struct agent *agent) {
    shutdown(agent->socket, SHUT_RDWR);
    if (agent->config.enable_prog_thread) pthread_join(agent->receiver, NULL);
    close(agent->socket);
    free_messages(agent->inbox);
}

int nixl_capi_gen_notif(void *handle, const char *name, const void *text, size_t bytes, void *options) {
    ENTER(handle);
    struct peer *peer = loaded_peer(agent, name);
    if (!peer || bytes > MAX_DATAGRAM_BYTES) return FAILED;
    struct sockaddr_un to = socket_of(peer->address);
    struct iovec parts[] = {{agent->name, strlen(agent->name) + 1}, {(void *)text, bytes}};
    struct msghdr datagram = {.msg_name = &to, .msg_namelen = sizeof to, .msg_iov = parts, .msg_iovlen = 2};
    return sendmsg(agent->socket, &datagram, MSG_NOSIGNAL) < 0 ? FAILED : OK;
}

int nixl_capi_create_notif_map(void **map) {
    *map = allocate(sizeof(struct map));
    counters[LISTS]++;
    return OK;
}

int nixl_capi_destroy_notif_map(void *map) {
    free_messages(((struct map *)map)->messages);
    free(map);
    counters[LISTS]--;
    return OK;
}

int nixl_capi_get_notifs(void *handle, void *map, void *options) {
    ENTER(handle);
    collect(agent);
    struct message **end = &((struct map *)map)->messages;
    while (*end) end = &(*end)->next;
    pthread_mutex_lock(&agent->lock);
    *end = agent->inbox;
    agent->inbox = NULL;
    agent->last_message = &agent->inbox;
    pthread_mutex_unlock(&agent->lock);
    return OK;
}

static struct message *message_at(struct map *map, const char *sender, size_t index) {
    struct message *message = map->messages;
    while (message && (strcmp(message->sender_then_text, sender) || index--)) message = message->next;
    return message;
}

static const char *sender_at(struct map *map, size_t index) {
    for (struct message *message = map->messages; message; message = message->next) {
        if (message == message_at(map, message->sender_then_text, 0) && !index--) return message->sender_then_text;
    }
    return NULL;
}

int nixl_capi_notif_map_size(void *map, size_t *senders) {
    for (*senders = 0; sender_at(map, *senders);) ++*senders;
    return OK;
}

int nixl_capi_notif_map_get_agent_at(void *map, size_t index, const char **sender) {
    return (*sender = sender_at(map, index)) ? OK : FAILED;
}

int nixl_capi_notif_map_get_notifs_size(void *map, const char *sender, size_t *messages) {
    for (*messages = 0; message_at(map, sender, *messages);) ++*messages;
    return OK;
}

int nixl_capi_notif_map_get_notif(void *map, const char *sender, size_t index, const void **text, size_t *bytes) {
    struct message *message = message_at(map, sender, index);
    if (!message) return FAILED;
    *text = message->sender_then_text + strlen(sender) + 1;
    *bytes = message->bytes - strlen(sender) - 1;
    return OK;
}
