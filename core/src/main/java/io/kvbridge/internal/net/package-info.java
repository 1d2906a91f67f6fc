/** The real platform: non-blocking sockets, each served by one of a fixed number of loops. */
package io.kvbridge.internal.net;
