/**
 * Frames and payload over one connection, with no socket, thread or clock of its own: a {@link
 * io.kvbridge.internal.io.Platform} brings those. Everything here runs under the {@link io.kvbridge.internal.io.Monitor}.
 */
package io.kvbridge.internal.io;
