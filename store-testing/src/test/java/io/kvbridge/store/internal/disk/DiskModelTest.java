package io.kvbridge.store.internal.disk;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.testing.Entries;
import io.kvbridge.store.testing.Loan;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Seeded runs of overlapping reads and writes, with removals, faults and restarts. {@code -Dseeds=N} runs more.
 */
class DiskModelTest extends DiskRig {
    private static final int BUDGET = 96;
    private static final long[] SIZES = {SIZE, SIZE, 4096, 1000};

    @Test
    void noHitIsWrongNothingRemovedReturnsAndTheBudgetHolds() throws IOException {
        for (int seed = 0; seed < Integer.getInteger("seeds", 3); seed++) {
            Path[] folders = {root.resolve(seed + "a"), root.resolve(seed + "b")};
            open(BUDGET, folders);
            Random random = new Random(seed);
            Set<Entry> absent = new HashSet<>();
            IntStream.range(0, 300).forEach(number -> absent.add(entry(number)));
            long hits = 0;
            for (int step = 0; step < 300; step++) {
                String where = "seed " + seed + ", step " + step;
                List<Loan> reads = some(random).stream().map(Loan::empty).toList();
                List<Loan> writes = some(random).stream().map(Loan::filled).toList();
                writes.forEach(loan -> absent.remove(loan.entry()));
                tier.write(List.copyOf(writes));
                tier.read(List.copyOf(reads));
                writes.forEach(Loan::whole);
                for (Loan loan : reads) {
                    hits += loan.hit() ? 1 : 0;
                    assertFalse(loan.hit() && absent.contains(loan.entry()), where);
                }
                for (Path each : folders) {
                    assertTrue(bytesIn(each, ".data") <= BUDGET * SIZE / 2, where);
                }
                disturb(random, folders, absent);
            }
            assertTrue(hits > 100, "only " + hits + " hits");
            disk.mend();
            Set<Entry> listed = new HashSet<>();
            open(BUDGET, folders);
            tier.entries().forEachRemaining(listed::add);
            assertTrue(Collections.disjoint(listed, absent));
        }
    }

    private void disturb(Random random, Path[] folders, Set<Entry> absent) throws IOException {
        switch (random.nextInt(40)) {
            case 0 -> {
                close();
                disk.readOnly = false;
                tier = disk.open(List.of(folders), BUDGET * SIZE);
            }
            case 1 -> disk.readOnly = true;
            case 2 -> disk.failsReads = file -> file.hashCode() % 3 == 0;
            case 3 -> disk.failsSync = true;
            case 4, 5, 6 -> {
                List<Path> files = list(folders[random.nextInt(2)], random.nextBoolean() ? ".data" : ".table");
                Path file = files.isEmpty() ? null : files.get(random.nextInt(files.size()));
                if (file != null && Files.size(file) > 0) {
                    flipBit(file, random.nextLong(Files.size(file)));
                }
            }
            case 7, 8, 9, 10 -> {
                List<Entry> entries = some(random);
                if (tier.remove(entries)) {
                    absent.addAll(entries);
                }
            }
            case 11, 12, 13, 14, 15, 16, 17, 18 -> disk.mend();
            default -> disk.pass(Duration.ofSeconds(2));
        }
    }

    private static List<Entry> some(Random random) {
        return random.ints(8, 0, 300).distinct().mapToObj(DiskModelTest::entry).toList();
    }

    private static Entry entry(int number) {
        return Entries.of(number, SIZES[number % SIZES.length]);
    }
}
