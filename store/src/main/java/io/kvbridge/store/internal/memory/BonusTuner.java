package io.kvbridge.store.internal.memory;

import java.util.Arrays;

/**
 * Chooses how much longer an entry stays for each doubling of its uses. It simulates a cache for each of several
 * bonuses, one of which is none and so plain LRU, and follows the one that has lately hit most.
 *
 * <p>A simulated cache needs no list of entries. It only counts the bytes at each rank, and holds all from its
 * lowest rank up.
 */
final class BonusTuner {
    /** A tick is the time in which this fraction of the memory is replaced. */
    static final int TICKS_PER_MEMORY = 64;

    /** Entries with about as many uses share a level. These are the levels' least uses. */
    private static final int[] LEVEL_USES = {1, 2, 3, 4, 6, 9, 16, 32};

    static final int LEVELS = LEVEL_USES.length;

    /** In the time that it takes to replace the whole memory. */
    private static final double[] BONUSES = {0, 0.25, 0.5, 1, 2, 4, 8};

    private static final int RANKS = 4096;
    private static final int OLDEST_TICKS = 1024;
    private static final int HALF_LIFE_TICKS = 8 * TICKS_PER_MEMORY;

    private final long memoryBytes;
    private final Simulation[] simulations =
            Arrays.stream(BONUSES).mapToObj(Simulation::new).toArray(Simulation[]::new);
    private Simulation best = simulations[0];
    private long now;

    private static final class Simulation {
        final int[] bonusTicks;
        final long[] bytesAtRank = new long[RANKS];
        long lowestRank;
        long bytes;
        double hitBytes;

        Simulation(double bonus) {
            bonusTicks = Arrays.stream(LEVEL_USES)
                    .map(uses -> (int) Math.round(bonus * TICKS_PER_MEMORY * Math.log(uses) / Math.log(2)))
                    .toArray();
        }

        /** Returns whether it holds that rank. The count never falls below 0, though the history may be mistaken. */
        boolean change(long rank, long by) {
            if (rank < lowestRank) {
                return false;
            }
            int at = (int) (rank % RANKS);
            long changed = Math.max(by, -bytesAtRank[at]);
            bytesAtRank[at] += changed;
            bytes += changed;
            return true;
        }

        void evictLowestRank() {
            change(lowestRank, -bytes);
            lowestRank++;
        }
    }

    BonusTuner(long memoryBytes) {
        this.memoryBytes = memoryBytes;
    }

    static int level(int uses) {
        int level = 0;
        while (level + 1 < LEVELS && uses >= LEVEL_USES[level + 1]) {
            level++;
        }
        return level;
    }

    int bonusTicks(int level) {
        return best.bonusTicks[level];
    }

    /**
     * Takes out an entry as it was after its last use.
     *
     * @param scored whether a cache that still holds it has a hit
     */
    void remove(long tick, int level, long bytes, boolean scored) {
        for (Simulation simulation : simulations) {
            if (simulation.change(tick + simulation.bonusTicks[level], -bytes) && scored) {
                simulation.hitBytes += bytes;
            }
        }
    }

    /** Adds an entry that is used now. */
    void add(int level, long bytes) {
        for (Simulation simulation : simulations) {
            simulation.change(now + simulation.bonusTicks[level], bytes);
        }
    }

    void advanceTo(long tick) {
        for (; now < tick; now++) {
            for (Simulation simulation : simulations) {
                while (simulation.bytes > memoryBytes || simulation.lowestRank < now - OLDEST_TICKS) {
                    simulation.evictLowestRank();
                }
                simulation.hitBytes *= 1 - Math.log(2) / HALF_LIFE_TICKS;
            }
            best = simulations[0];
            for (Simulation simulation : simulations) {
                best = simulation.hitBytes > best.hitBytes ? simulation : best;
            }
        }
    }
}
