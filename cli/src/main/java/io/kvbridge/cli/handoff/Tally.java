package io.kvbridge.cli.handoff;

/** What the checks of the memory found. All three are 0 if the promise held. */
public record Tally(long corruptBytes, long lateWrites, long blocksLeaked) {
    static final Tally CLEAN = new Tally(0, 0, 0);

    Tally plus(Tally other) {
        return new Tally(
                corruptBytes + other.corruptBytes, lateWrites + other.lateWrites, blocksLeaked + other.blocksLeaked);
    }
}
