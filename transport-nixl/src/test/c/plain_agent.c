// A NIXL agent with no kvbridge code: plain_agent NAME BYTES. Link it with libnixl_capi.so.
//
// It registers a buffer whose byte i is (i % 251 + seed), with seed 0, and prints "<address> <metadata in hex>".
// Then it answers each line of its input with one line:
//   fill SEED         refills the buffer
//   hide OFFSET       makes the page at that offset unreadable
//   load HEX          loads another agent's metadata
//   send NAME TEXT    notifies that agent
//   receive           waits for a notification, and prints "<sender> <text>"
#define _GNU_SOURCE
#include <nixl.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MUST(call) ((call) == NIXL_CAPI_SUCCESS ? (void)0 : (fputs(#call " failed\n", stderr), exit(1)))

static void *agent;
static unsigned char *buffer;
static size_t buffer_bytes;

static void fill(int seed) {
    for (size_t i = 0; i < buffer_bytes; i++) buffer[i] = i % 251 + seed;
}

static void start(const char *name) {
    struct nixl_capi_agent_config_s config = {.enable_prog_thread = true, .num_workers = 1, .pthr_delay_us = 100000};
    void *params, *backend, *regions, *metadata;
    size_t metadata_bytes;
    MUST(nixl_capi_create_configured_agent(name, &config, &agent));
    MUST(nixl_capi_create_params(&params));
    MUST(nixl_capi_create_backend(agent, "UCX", params, &backend));
    MUST(nixl_capi_create_reg_dlist(NIXL_CAPI_MEM_DRAM, &regions));
    MUST(nixl_capi_reg_dlist_add_desc(regions, (uintptr_t)buffer, buffer_bytes, 0, NULL, 0));
    MUST(nixl_capi_register_mem(agent, regions, NULL));
    MUST(nixl_capi_get_local_md(agent, &metadata, &metadata_bytes));
    printf("%lu ", (unsigned long)buffer);
    for (size_t i = 0; i < metadata_bytes; i++) printf("%02x", ((unsigned char *)metadata)[i]);
}

static void load(char *hex) {
    size_t bytes = strlen(hex) / 2;
    for (size_t i = 0; i < bytes; i++) hex[i] = strtol((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
    char *name;
    MUST(nixl_capi_load_remote_md(agent, hex, bytes, &name));
    fputs(name, stdout);
}

// Notifications pile up in one map, so this expects one sender and counts what it has printed.
static void receive(void) {
    static void *map;
    static size_t printed;
    const char *sender;
    const void *text;
    size_t senders, messages = 0, bytes;
    if (!map) MUST(nixl_capi_create_notif_map(&map));
    for (; messages <= printed; usleep(200)) {
        MUST(nixl_capi_get_notifs(agent, map, NULL));
        MUST(nixl_capi_notif_map_size(map, &senders));
        if (!senders) continue;
        MUST(nixl_capi_notif_map_get_agent_at(map, 0, &sender));
        MUST(nixl_capi_notif_map_get_notifs_size(map, sender, &messages));
    }
    MUST(nixl_capi_notif_map_get_notif(map, sender, printed++, &text, &bytes));
    printf("%s %.*s", sender, (int)bytes, (const char *)text);
}

int main(int argc, char **argv) {
    if (argc != 3 || !(buffer = valloc(buffer_bytes = strtoul(argv[2], NULL, 10)))) return 2;
    fill(0);
    start(argv[1]);
    char *line = NULL;
    for (size_t room = 0; puts(""), fflush(stdout), getline(&line, &room, stdin) > 0;) {
        char *command = strtok(line, " \n"), *argument = strtok(NULL, " \n"), *text = strtok(NULL, "\n");
        if (!strcmp(command, "fill")) fill(atoi(argument));
        if (!strcmp(command, "hide")) MUST(mprotect(buffer + atol(argument), 1, PROT_NONE));
        if (!strcmp(command, "load")) load(argument);
        if (!strcmp(command, "send")) MUST(nixl_capi_gen_notif(agent, argument, text, strlen(text), NULL));
        if (!strcmp(command, "receive")) receive();
    }
    _exit(0);
}
