package io.kvbridge.fencing;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class LedgerTest {
    private static final int BLOCKS = 6;

    @Property(tries = 1500, seed = "1")
    void itRefusesAndReleasesExactlyWhatComparingEveryByteWould(@ForAll long seed) {
        History history = new History(new Random(seed));
        for (int step = 0; step < 60; step++) {
            history.step();
            history.checkReleases();
        }
        history.holds.forEach(Hold::close);
        history.live.forEach(Access::settle);
        history.live.clear();
        history.checkReleases();
        assertTrue(history.ledger.holds().isEmpty());
    }

    @Test
    void aGatedAccessWaitsForTheDeclaredWriteThatItOverlaps() throws Refusal {
        Indices first = Indices.range(0, 1, 1, "");
        Footprint all = new Footprint(first, first, Stripes.WHOLE);
        Hold<String> hold = new Ledger<String>(1).claim(first, () -> {});
        Access<String> declared = hold.access(all, Access.Kind.DECLARED_WRITE, false, "the engine");
        assertThrows(Refusal.class, () -> hold.access(all, Access.Kind.READ, false, "a grant"));
        Access<String> gated = hold.access(all, Access.Kind.READ, true, "a grant");
        AtomicInteger opened = new AtomicInteger();
        gated.open(opened::incrementAndGet);
        assertEquals(0, opened.get());
        declared.settle();
        assertEquals(1, opened.get());
        assertThrows(Refusal.class, () -> hold.access(all, Access.Kind.DECLARED_WRITE, false, "the engine"));
    }

    private static final class History {
        final Random random;
        final Ledger<String> ledger = new Ledger<String>(BLOCKS);
        final List<Hold<String>> holds = new ArrayList<>();
        final List<AtomicInteger> releases = new ArrayList<>();
        final List<Access<String>> live = new ArrayList<>();

        History(Random random) {
            this.random = random;
        }

        void step() {
            int kind = random.nextInt(10);
            List<Hold<String>> open =
                    holds.stream().filter(hold -> !hold.closed()).toList();
            if (kind < 2 || open.isEmpty()) {
                claim(Bytes.some(random, BLOCKS));
            } else if (kind < 6) {
                access(open.get(random.nextInt(open.size())), random.nextBoolean());
            } else if (kind < 7 || live.isEmpty()) {
                holds.get(random.nextInt(holds.size())).close();
            } else if (random.nextInt(8) == 0) {
                live.get(random.nextInt(live.size())).quarantine();
            } else {
                Access<String> access = live.remove(random.nextInt(live.size()));
                access.settle();
                access.settle();
            }
        }

        private void claim(Indices blocks) {
            boolean unsafe = live.stream()
                    .filter(access -> access.quarantined()
                            || (access.writes() && access.hold().closed()))
                    .anyMatch(access -> Arrays.stream(blocks.toArray())
                            .anyMatch(access.footprint().blocks()::contains));
            AtomicInteger released = new AtomicInteger();
            try {
                holds.add(ledger.claim(blocks, released::incrementAndGet));
                releases.add(released);
                assertFalse(unsafe);
            } catch (Refusal refusal) {
                assertTrue(unsafe);
            }
        }

        private void access(Hold<String> hold, boolean writes) {
            Footprint footprint = Bytes.within(random, hold.blocks());
            boolean overlaps = live.stream()
                    .anyMatch(other -> (writes || other.writes())
                            && Bytes.of(other.footprint()).intersects(Bytes.of(footprint)));
            try {
                live.add(hold.access(footprint, writes ? Access.Kind.WRITE : Access.Kind.READ, false, "a test"));
                assertFalse(overlaps);
            } catch (Refusal refusal) {
                assertTrue(overlaps);
            }
        }

        void checkReleases() {
            BitSet held = new BitSet();
            for (int i = 0; i < holds.size(); i++) {
                Hold<String> hold = holds.get(i);
                boolean due = hold.closed()
                        && live.stream().noneMatch(access -> access.hold().equals(hold));
                assertEquals(due ? 1 : 0, releases.get(i).get());
                Arrays.stream(hold.blocks().toArray()).filter(_ -> !due).forEach(held::set);
            }
            Hold<String> rest = ledger.pick(new int[BLOCKS - held.cardinality()], () -> {});
            assertTrue(Arrays.stream(rest.blocks().toArray()).noneMatch(held::get));
            assertNull(ledger.pick(new int[1], () -> {}));
            rest.close();
        }
    }
}
