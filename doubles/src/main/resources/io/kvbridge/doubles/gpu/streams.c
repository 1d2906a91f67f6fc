/* One thread runs every stream's commands, each after a pause. */
#include "device.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define GLOBAL
#include "copy_pieces.h"

#define PAUSE_MICROS 20

bool peer_access[MAX_DEVICES][MAX_DEVICES];

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER, idle = PTHREAD_COND_INITIALIZER;
static struct stream *streams;

int lock(void) {
    return pthread_mutex_lock(&mutex);
}

static struct command **runnable(struct stream *stream) {
    struct command **link = &stream->first;
    if (!*link || knobs.stalled || knobs.held_stream == (long) stream) return NULL;
    if ((*link)->what == WAIT) return (*link)->marker->done ? link : NULL;
    /* With no promise of order, the last command before a barrier goes first. */
    while (!stream->in_order && (*link)->what != BARRIER && (*link)->next && (*link)->next->what != BARRIER &&
           (*link)->next->what != WAIT) {
        link = &(*link)->next;
    }
    return link;
}

/* The newest stream that has work, so that streams finish in another order than they began. */
static struct stream *ready(void) {
    struct stream *stream = streams;
    while (stream && !runnable(stream)) stream = stream->next;
    return stream;
}

void unlock(int *unused) {
    if (knobs.queued && ready()) pthread_cond_signal(&work);
    pthread_mutex_unlock(&mutex);
}

/* The CPU's pointer to what a device reaches at an address, and in *bytes how far that goes, at most. */
static char *reach(int device, uint64_t address, uint64_t *bytes) {
    struct region *region = region_at(address);
    if (!region || !(region->kind == PINNED || region->device == device ||
                     (region->kind == PLAIN && peer_access[device][region->device]))) {
        violation("the device touched an address that it has no mapping for");
        knobs.lost = 1;
        return NULL;
    }
    uint64_t offset = address - region->address;
    if (*bytes > region->bytes - offset) {
        if (region->kind != PIECEWISE) violation("a copy ran past the end of its allocation");
        *bytes = region->bytes - offset;
    }
    return region->cpu + offset;
}

/* With no threads it is a copy engine's copy. */
static void move(int device, piece whole, unsigned threads) {
    while (whole.bytes > 0) {
        uint64_t bytes = whole.bytes;
        char *from = reach(device, whole.from, &bytes), *to = reach(device, whole.to, &bytes);
        if (!from || !to) return;
        if (threads == 0) memcpy(to, from, bytes);
        for (unsigned thread = 0; thread < threads; thread++) {
            copy_piece((piece) {(unsigned long) from, (unsigned long) to, bytes}, thread, threads);
        }
        whole = (piece) {whole.from + bytes, whole.to + bytes, whole.bytes - bytes};
    }
}

static void execute(int device, struct command *command) {
    if (command->what == COPY) move(device, (piece) {command->from, command->to, command->bytes}, 0);
    for (unsigned group = command->groups; command->what == KERNEL && group-- > 0;) {
        uint64_t bytes = sizeof(piece);
        piece *entry = (piece *) reach(device, command->from + group * sizeof(piece), &bytes);
        if (!entry) break;
        /* The kernel works with any number of threads, and a CPU is much faster with one. */
        move(device, *entry, group % 16 == 0 ? command->threads : 1);
    }
    if (command->what == BARRIER && command->marker) command->marker->done = true;
    drop_marker(command->marker);
}

static void free_if_ended(struct stream *stream) {
    if (!stream->destroyed || stream->first) return;
    struct stream **link = &streams;
    while (*link != stream) link = &(*link)->next;
    *link = stream->next;
    free_object(stream);
}

static void *run(void *unused) {
    for (;;) {
        {
            LOCKED;
            while (!ready()) pthread_cond_wait(&work, &mutex);
        }
        usleep(PAUSE_MICROS);
        LOCKED;
        struct stream *stream = ready();
        if (!stream) continue;
        struct command **link = runnable(stream), *command = *link;
        *link = command->next;
        execute(stream->device, command);
        free(command);
        free_if_ended(stream);
        if (--knobs.queued == 0) pthread_cond_broadcast(&idle);
    }
    return unused;
}

struct marker *new_marker(void) {
    struct marker *marker = calloc(1, sizeof *marker);
    marker->holders = 1;
    return marker;
}

void drop_marker(struct marker *marker) {
    if (marker && --marker->holders == 0) free(marker);
}

struct stream *new_stream(int device, bool in_order) {
    static pthread_t thread;
    if (!thread && pthread_create(&thread, NULL, run, NULL) == 0) pthread_setname_np(thread, "simulated-gpu");
    struct stream *stream = new_object(sizeof *stream);
    *stream = (struct stream) {.next = streams, .device = device, .in_order = in_order};
    knobs.newest_stream = (long) stream;
    return streams = stream;
}

void destroy_stream(struct stream *stream) {
    stream->destroyed = true;
    free_if_ended(stream);
}

void enqueue(struct stream *stream, struct command command) {
    struct command **link = &stream->first;
    while (*link) link = &(*link)->next;
    *link = malloc(sizeof command);
    **link = command;
    if (command.marker) command.marker->holders++;
    knobs.queued++;
    knobs.commands += command.what == COPY || command.what == KERNEL;
}

void wait_until_idle(void) {
    while (knobs.queued) pthread_cond_wait(&idle, &mutex);
}
