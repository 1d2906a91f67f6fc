/* The part of libibverbs that kvbridge calls, and the C library's calls for waiting on its descriptors. */
#include <errno.h>
#include <infiniband/verbs.h>
#include <poll.h>
#include <sys/eventfd.h>
