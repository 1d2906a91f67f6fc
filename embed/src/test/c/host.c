/* A C program that hosts the JVM, and copies a block between two bridges. Its arguments are the JVM's options. */
#include <stdio.h>
#include <stdlib.h>

#include "kvbridge.h"

#define SECOND_NANOS INT64_C(1000000000)

static const kvb_table *kvb;

/* Reads and releases a text. The caller frees it. */
static char *text(kvb_bytes handle) {
    int64_t length = kvb->take(handle, NULL, -1);
    char *bytes = calloc((size_t)length + 1, 1);
    kvb->take(handle, bytes, length);
    return bytes;
}

static int64_t ok(int64_t result) {
    if (result < 0) {
        fprintf(stderr, "%s\n", result == KVB_OUT_OF_MEMORY ? "out of memory" : text(-result));
        exit(1);
    }
    return result;
}

static void finish(kvb_pending pending) {
    if (ok(kvb->wait_for(pending, 120 * SECOND_NANOS)) != KVB_SUCCEEDED) {
        fprintf(stderr, "%s\n", text(ok(kvb->describe(pending))));
        exit(1);
    }
    kvb->release(pending);
}

/* Makes a pool of one block. Closing the bridge ends the pool and the lease. */
static kvb_handle view_of(kvb_handle bridge, char *memory, int64_t bytes) {
    kvb_plane plane = {.address = (uintptr_t)memory, .bytes = bytes, .block_bytes = bytes, .stride_bytes = bytes};
    int32_t block = 0;
    kvb_handle pool = ok(kvb->pool_adopt(bridge, 0, 1, &plane, 1));
    kvb_handle lease = ok(kvb->pool_claim(pool, &block, 1));
    kvb_handle view = ok(kvb->lease_view(lease));
    kvb->release(lease);
    kvb->release(pool);
    return view;
}

int main(int count, char **arguments) {
    JavaVMOption *options = calloc((size_t)count, sizeof *options);
    for (int index = 1; index < count; index++) {
        options[index - 1].optionString = arguments[index];
    }
    JavaVMInitArgs start = {.version = JNI_VERSION_21, .nOptions = count - 1, .options = options};
    JavaVM *jvm;
    JNIEnv *env;
    if (JNI_CreateJavaVM(&jvm, (void **)&env, &start) != JNI_OK || !(kvb = kvb_open(env))) {
        fprintf(stderr, "the JVM did not start, or has no kvbridge\n");
        return 1;
    }

    static char source[32] = "keys and values", destination[32];
    kvb_handle owner = ok(kvb->bridge_start("{\"listen\": \"127.0.0.1:0\"}", 0, 0));
    kvb_handle reader = ok(kvb->bridge_start(NULL, 0, 0));
    kvb_handle from = view_of(owner, source, sizeof source);
    kvb_handle to = view_of(reader, destination, sizeof destination);

    kvb_operation grant = ok(kvb->grant(owner, 0, &from, 1, NULL));
    kvb_handle ticket = ok(kvb->grant_ticket(grant));
    finish(ok(kvb->read(reader, ticket, &to, 1, NULL)));
    finish(grant);
    puts(destination);

    finish(ok(kvb->bridge_close(reader)));
    finish(ok(kvb->bridge_close(owner)));
    return 0;
}
