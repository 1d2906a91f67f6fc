/**
 * Reads from, and exchanges notifications with, engines that speak plain NIXL. Start at
 * {@link io.kvbridge.transport.nixl.NixlAgent}. Two bridges need none of this to use the {@code nixl} path.
 *
 * <p>The rules of {@link io.kvbridge} on memory, threads and later versions hold here too: arrays are copied, and the
 * interfaces are for calling, not for implementing. Starting an agent and connecting to a peer block.
 */
package io.kvbridge.transport.nixl;
