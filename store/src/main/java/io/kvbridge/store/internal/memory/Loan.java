package io.kvbridge.store.internal.memory;

import io.kvbridge.store.spi.Entry;

/** An entry that one of the node's own tasks may read until it gives it back. */
public record Loan(int id, Entry entry, int uses, Place place) {}
