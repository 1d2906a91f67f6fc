package io.kvbridge.store.internal.node;

import java.util.Map;
import java.util.concurrent.atomic.LongAdder;

/** A node's counts of what has happened. */
final class Counters {
    final LongAdder lookupKeys = new LongAdder();
    final LongAdder memoryHits = new LongAdder();
    final LongAdder expiredHolds = new LongAdder();
    final LongAdder servedBytes = new LongAdder();
    final LongAdder failedGets = new LongAdder();
    final LongAdder storedEntries = new LongAdder();
    final LongAdder droppedEntries = new LongAdder();
    final LongAdder failedPuts = new LongAdder();
    final LongAdder drainedEntries = new LongAdder();
    final LongAdder undrainedEntries = new LongAdder();

    void addFigures(Map<String, Long> figures) {
        figures.put("lookupKeysTotal", lookupKeys.sum());
        figures.put("memoryHitsTotal", memoryHits.sum());
        figures.put("expiredHoldsTotal", expiredHolds.sum());
        figures.put("servedBytesTotal", servedBytes.sum());
        figures.put("failedGetsTotal", failedGets.sum());
        figures.put("storedEntriesTotal", storedEntries.sum());
        figures.put("droppedEntriesTotal", droppedEntries.sum());
        figures.put("failedPutsTotal", failedPuts.sum());
        figures.put("drainedEntriesTotal", drainedEntries.sum());
        figures.put("undrainedEntriesTotal", undrainedEntries.sum());
    }
}
