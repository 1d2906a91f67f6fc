/** The real platform: non-blocking sockets on a fixed number of threads. */
package io.kvbridge.internal.net;
