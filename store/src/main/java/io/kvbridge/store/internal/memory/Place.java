package io.kvbridge.store.internal.memory;

import io.kvbridge.Pool;
import java.lang.foreign.MemorySegment;

/** Where an entry's bytes lie. It stays true for as long as the entry is held or lent. */
public record Place(Pool pool, int slot) {
    public MemorySegment memory() {
        return pool.block(0, slot);
    }
}
