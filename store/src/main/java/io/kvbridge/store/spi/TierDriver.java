package io.kvbridge.store.spi;

import io.kvbridge.store.Tier;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.SortedMap;

/**
 * A tier as its node uses it. Any thread may call, virtual ones too. Trouble with the device is never thrown: it
 * costs a miss, and is counted. The node bounds how many bytes it has lent, and skips a tier that makes no
 * progress.
 */
public interface TierDriver extends Tier {
    /**
     * Which of the entries the tier seems to have; only a read proves it. They are in the order of a prompt, and a
     * tier for which looking is costly may stop at the first that it lacks. It may block, but for a bounded time.
     */
    BitSet find(List<Entry> entries);

    /**
     * Starts to fill the buffers, the first ones first, and returns at once. An entry that turns out to be damaged
     * is forgotten, so that it can be written again.
     */
    void read(List<EntryBuffer> buffers);

    /**
     * Starts to store the entries, and returns at once. Those that the tier already has end as whole without being
     * written twice. The entries of one put come in one call, in the order of their prompt.
     */
    void write(List<EntryBuffer> buffers);

    /**
     * Deletes the entries, and blocks until that is done. No write of them is in flight. If it returns true, no
     * later read finds them, not even after a crash.
     */
    boolean remove(List<Entry> entries);

    /** Whether other nodes read this tier too. Its entries then need no moving when a node is drained. */
    boolean shared();

    /** The entries of a tier that is not shared, newest first. The iterator may block, and tolerates changes. */
    Iterator<Entry> entries();

    /**
     * Figures by camel-case name. {@code entries}, {@code bytes} and {@code budgetBytes} say how things stand, as do
     * others whose names end in {@code Now}. The rest only rise: {@code damagedEntries}, {@code readErrors}, {@code
     * writeErrors} and the like.
     */
    SortedMap<String, Long> figures();
}
