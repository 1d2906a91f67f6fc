package io.kvbridge.store.internal.node;

import io.kvbridge.Outcome;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;

/** A node's counts of what has happened. */
final class Counters {
    final LongAdder lookupKeys = new LongAdder();
    final LongAdder memoryHits = new LongAdder();
    final LongAdder expiredHolds = new LongAdder();
    private final LongAdder servedBytes = new LongAdder();
    private final LongAdder failedGets = new LongAdder();
    final LongAdder storedEntries = new LongAdder();
    final LongAdder droppedEntries = new LongAdder();
    final LongAdder failedPuts = new LongAdder();
    final LongAdder drainedEntries = new LongAdder();
    final LongAdder undrainedEntries = new LongAdder();

    void countGet(Outcome outcome) {
        servedBytes.add(outcome.bytes());
        failedGets.add(outcome.succeeded() ? 0 : 1);
    }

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
