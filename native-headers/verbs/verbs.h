/* The part of libibverbs that kvbridge calls; symbols.txt lists it. */
#include <infiniband/verbs.h>
