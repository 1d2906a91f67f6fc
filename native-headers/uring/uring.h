/* The kernel's own interface to io_uring, which kvbridge calls without liburing, and what it needs of the C library. */
#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
