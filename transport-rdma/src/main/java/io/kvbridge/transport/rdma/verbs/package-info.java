/** One thin owner for each native object of libibverbs. Call {@link Verbs#load} before anything else here. */
package io.kvbridge.transport.rdma.verbs;
