/* The lock, the settings, and what a test steers a double with. */
#include "device.h"

#include <ctype.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

struct knobs knobs = {.devices = 2, .memory_bytes = 16L << 30};

#define NAME_KNOB(name) {#name, &knobs.name},
static const struct {
    const char *name;
    long *value;
} named[] = {KNOBS(NAME_KNOB)};
#define KNOB_COUNT (sizeof named / sizeof *named)

static char failing[64];
static long passes_left, failures_left;

const char *text_setting(const char *name, const char *otherwise) {
    char variable[64];
    snprintf(variable, sizeof variable, "KVBRIDGE_DOUBLE_%s", name);
    for (char *c = variable; *c; c++) *c = (char) toupper(*c);
    return getenv(variable) ? getenv(variable) : otherwise;
}

void pci_id(unsigned *vendor, unsigned *device) {
    if (sscanf(text_setting("pci_id", default_pci_id), "%x:%x", vendor, device) != 2) *vendor = *device = 0;
}

/* As a container's default filter does. */
static void forbid_pidfd_getfd(void) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pidfd_getfd, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) != 0) abort();
}

__attribute__((constructor)) static void read_environment(void) {
    for (size_t i = 0; i < KNOB_COUNT; i++) {
        const char *value = text_setting(named[i].name, NULL);
        if (value) *named[i].value = atol(value);
    }
    if (knobs.devices > MAX_DEVICES) knobs.devices = MAX_DEVICES;
    if (knobs.contained) forbid_pidfd_getfd();
}

static long *knob(const char *name) {
    for (size_t i = 0; i < KNOB_COUNT; i++) {
        if (strcmp(named[i].name, name) == 0) return named[i].value;
    }
    fprintf(stderr, "the GPU double has no knob '%s'\n", name);
    abort();
}

void kvbridge_double_set(const char *name, long value) {
    LOCKED;
    *knob(name) = value;
}

long kvbridge_double_get(const char *name) {
    LOCKED;
    return *knob(name);
}

void kvbridge_double_fail(const char *function, long passes, long failures) {
    LOCKED;
    snprintf(failing, sizeof failing, "%s", function);
    passes_left = passes;
    failures_left = failures;
}

bool injected(const char *function) {
    if (failures_left == 0 || strcmp(function, failing) != 0 || passes_left-- > 0) return false;
    failures_left--;
    return true;
}

void violation(const char *what) {
    fprintf(stderr, "simulated GPU: %s\n", what);
    if (knobs.strict) _Exit(1);
    knobs.violations++;
}

void *new_object(size_t bytes) {
    knobs.live++;
    return calloc(1, bytes);
}

void free_object(void *object) {
    knobs.live--;
    free(object);
}
