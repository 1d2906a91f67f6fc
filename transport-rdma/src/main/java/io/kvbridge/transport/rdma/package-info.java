/**
 * The {@code rdma} path. A <em>rail</em> is an active port with its chosen address, a <em>link</em> joins a rail of the
 * reader to one of the source, and a <em>lane</em> is one queue pair of a link.
 *
 * <p>A pull goes from {@code RdmaSession} to the {@code IoThread}, where a {@code Reader} posts it on its lanes. The
 * {@code Keeper} hears the devices' events, and destroys sessions.
 */
package io.kvbridge.transport.rdma;
