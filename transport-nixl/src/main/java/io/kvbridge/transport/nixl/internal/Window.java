package io.kvbridge.transport.nixl.internal;

/**
 * The bytes of a read that one request carries, from {@code start} up to {@code end}.
 *
 * @param scattered whether the request has several ranges
 */
record Window(long start, long end, ReadRequest request, boolean scattered) {}
