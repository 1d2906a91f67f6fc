/**
 * The {@code rdma} path. A <em>rail</em> is an active port with its chosen address. A <em>rail pair</em> joins a rail of the
 * reader to one of the source, by several queue pairs. A <em>send queue</em> is one of those, with the reads posted on it.
 *
 * <p>A read goes from {@code RdmaSession} to the {@code IoThread}, where a {@code SessionReader} posts it. The
 * {@code EventThread} hears the devices' events, and destroys sessions.
 */
package io.kvbridge.transport.rdma;
