/**
 * Frames and payload over one connection. Nothing here holds the bridge's lock, except while a connection's {@code
 * Handler} hears of frames. Sockets, threads and the clock come from a {@code Platform}.
 */
package io.kvbridge.internal.io;
