/* The part of libibverbs that kvbridge calls, and the C library's calls for waiting on its descriptors. */
#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <linux/mempolicy.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>
