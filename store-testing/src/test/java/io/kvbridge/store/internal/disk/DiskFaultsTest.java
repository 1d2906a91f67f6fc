package io.kvbridge.store.internal.disk;

import static io.kvbridge.store.testing.Entries.figure;
import static io.kvbridge.store.testing.Entries.found;
import static io.kvbridge.store.testing.Entries.range;
import static io.kvbridge.store.testing.Entries.read;
import static io.kvbridge.store.testing.Entries.write;
import static io.kvbridge.store.testing.Entries.writeInTurn;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.EntryHeader;
import io.kvbridge.store.testing.Entries;
import io.kvbridge.store.testing.Loan;
import io.kvbridge.store.testing.Wait;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Damage is done to real files. Errors and hangs are simulated; {@link DiskProcessTest} has real ones. */
class DiskFaultsTest extends DiskRig {
    private static final List<Entry> EIGHT = range(0, 8, SIZE);

    /** One segment with eight entries in order. */
    private void writeEight() throws IOException {
        open(1000);
        assertEquals(EIGHT, writeInTurn(tier, EIGHT));
    }

    private Path only(String suffix) {
        return list(folder, suffix).getFirst();
    }

    @Test
    void aFlippedBitInAnEntryIsAMissAndTheEntryCanBeWrittenAgain() throws IOException {
        writeEight();
        flipBit(only(".data"), 8 * SIZE - 1);
        assertEquals(range(0, 7, SIZE), read(tier, EIGHT));
        assertEquals(range(0, 7, SIZE), found(tier, EIGHT));
        assertEquals(1, figure(tier, "damagedEntries"));
        write(tier, EIGHT);
        assertEquals(EIGHT, read(tier, EIGHT));
    }

    @Test
    void aFlippedBitAnywhereInAHeaderCostsThatEntryAlone() throws IOException {
        open(10_000);
        writeInTurn(tier, range(0, 130, SIZE));
        close();
        for (long slot = 0; slot < EntryHeader.BYTES; slot++) {
            flipBit(only(".table"), slot * EntryHeader.BYTES + slot);
        }
        open(10_000);
        assertEquals(range(128, 130, SIZE), found(tier, range(0, 130, SIZE)));
        assertEquals(128, figure(tier, "damagedEntries"));
        open(10_000);
        assertEquals(0, figure(tier, "damagedEntries"));
    }

    /** LMCache #4385 and Mooncake #4153. */
    @Test
    void anotherEntrysBytesAreAMiss() throws IOException {
        writeEight();
        byte[] data = Files.readAllBytes(only(".data"));
        System.arraycopy(data, 0, data, (int) (7 * SIZE), (int) SIZE);
        Files.write(only(".data"), data);
        assertEquals(range(0, 7, SIZE), read(tier, EIGHT));
    }

    /** Mooncake #3465. */
    @Test
    void entriesThatAreListedButCutOffAreMissesAndAreThenNotListed() throws IOException {
        writeEight();
        truncate(only(".data"), 5 * SIZE + 100);
        assertEquals(range(0, 5, SIZE), read(tier, EIGHT));
        assertEquals(range(0, 5, SIZE), found(tier, EIGHT));
        assertEquals(3, figure(tier, "damagedEntries"));
    }

    @Test
    void filesThatACrashLeftTornOrAloneCostTheirEntries() throws IOException {
        writeEight();
        close();
        truncate(only(".table"), 7L * EntryHeader.BYTES + 50);
        truncate(only(".data"), 6 * SIZE + 1);
        Path orphan = Files.write(folder.resolve("kvbridge-v1-7-4096.data"), new byte[4096]);
        open(1000);
        assertEquals(range(0, 6, SIZE), found(tier, EIGHT));
        assertEquals(2, figure(tier, "damagedEntries"));
        assertFalse(Files.exists(orphan));
    }

    /** Mooncake #3066. The buffer has the right bytes, so only the count gives the read away. */
    @Test
    void aShortReadIsAMiss() throws IOException {
        writeEight();
        disk.readsShortBy = 4096;
        assertEquals(List.of(), read(tier, EIGHT));
        assertEquals(8, figure(tier, "damagedEntries"));
    }

    @Test
    void aReadErrorIsAMiss() throws IOException {
        writeEight();
        disk.failsReads = _ -> true;
        assertEquals(List.of(), read(tier, EIGHT));
        assertEquals(8, figure(tier, "readErrors"));
        assertEquals(List.of(), found(tier, EIGHT));
    }

    /** LMCache #4991. */
    @ParameterizedTest
    @ValueSource(strings = {"short", ".data", ".table"})
    void aFailedWriteLeavesNothingVisible(String fault) throws IOException {
        open(1000);
        disk.writesShortBy = fault.equals("short") ? 4096 : 0;
        disk.failsWrites = file -> file.toString().endsWith(fault);
        assertEquals(List.of(), write(tier, EIGHT));
        assertEquals(8, figure(tier, "writeErrors"));
        assertEquals(List.of(), found(tier, EIGHT));
        disk.mend();
        assertEquals(range(8, 9, SIZE), write(tier, range(8, 9, SIZE)));
        open(1000);
        assertEquals(range(8, 9, SIZE), found(tier, range(0, 9, SIZE)));
    }

    /** LMCache #207. */
    @Test
    void anEntryIsAMissUntilItsWriteHasEnded() throws IOException {
        open(1000);
        disk.hangsWrites = _ -> true;
        Loan loan = Loan.filled(EIGHT.getFirst());
        tier.write(List.of(loan));
        Wait.until("the write hangs", () -> disk.hung.get() == 1);
        assertEquals(List.of(), read(tier, EIGHT));
        disk.mend();
        assertTrue(loan.whole());
        assertEquals(range(0, 1, SIZE), read(tier, EIGHT));
    }

    /** Mooncake #850. Without the guard the checksum would still make this a miss, but it must be a hit. */
    @ParameterizedTest
    @ValueSource(longs = {SIZE, 4096})
    void aSlowReadKeepsItsBytesWhateverIsWrittenMeanwhile(long otherSize) throws IOException {
        open(8);
        writeInTurn(tier, EIGHT);
        disk.hangsReads = _ -> true;
        Loan slow = Loan.empty(EIGHT.getFirst());
        tier.read(List.of(slow));
        Wait.until("the read hangs", () -> disk.hung.get() == 1);
        assertTrue(tier.remove(range(0, 1, SIZE)));
        assertEquals(50, writeInTurn(tier, range(8, 58, otherSize)).size());
        assertFalse(slow.isEnded());
        disk.mend();
        assertTrue(slow.hit());
    }

    /** LMCache #1981. */
    @Test
    void filesThatAreAlreadyGoneCanBeEvicted() throws IOException {
        open(8);
        writeInTurn(tier, EIGHT);
        for (Path file : list(folder, "")) {
            if (!file.toString().endsWith(".lock")) {
                Files.delete(file);
            }
        }
        assertEquals(8, writeInTurn(tier, range(8, 16, SIZE)).size());
        open(8);
        assertEquals(range(8, 16, SIZE), read(tier, range(0, 16, SIZE)));
    }

    @Test
    void aReadOnlyDiskKeepsItsHitsAndPromisesNoRemoval() throws IOException {
        open(8);
        writeInTurn(tier, EIGHT);
        disk.readOnly = true;
        for (long number = 8; number < 28; number++) {
            assertEquals(List.of(), write(tier, List.of(Entries.of(number, SIZE + number % 2))));
            disk.pass(Duration.ofMinutes(1));
        }
        assertEquals(20, figure(tier, "writeErrors"));
        assertEquals(EIGHT, read(tier, EIGHT));

        assertFalse(tier.remove(range(0, 1, SIZE)));
        assertFalse(tier.remove(range(0, 1, SIZE)), "the header is still on the disk");
        assertEquals(2, figure(tier, "removeErrors"));
        assertEquals(range(1, 8, SIZE), read(tier, EIGHT));
        disk.mend();
        assertTrue(tier.remove(range(0, 1, SIZE)));
        open(8);
        assertEquals(range(1, 8, SIZE), read(tier, EIGHT));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRemovalDeletesATableThatCannotBeReadOrSynced(boolean unreadable) throws IOException {
        writeEight();
        disk.failsReads = _ -> unreadable;
        disk.failsSync = !unreadable;
        open(1000);
        assertTrue(tier.remove(range(0, 1, SIZE)));
        assertEquals(List.of(), list(folder, ".table"));
    }

    @Test
    void aVanishedFolderIsNotMadeAgainButIsUsedOnceItIsBack() throws IOException {
        writeEight();
        Path away = Files.move(folder, root.resolve("away"));
        disk.pass(Duration.ofSeconds(1));
        assertEquals(List.of(), write(tier, range(8, 9, SIZE)));
        assertEquals(List.of(), read(tier, EIGHT));
        assertFalse(tier.remove(range(0, 1, SIZE)));
        assertEquals(1, figure(tier, "lostFoldersNow"));
        assertFalse(Files.exists(folder));

        Files.move(away, folder);
        disk.mend();
        assertEquals(range(8, 9, SIZE), write(tier, range(8, 9, SIZE)));
        awaitScan(tier);
        assertEquals(range(0, 9, SIZE), read(tier, range(0, 9, SIZE)));
        assertEquals(0, figure(tier, "lostFoldersNow"));
    }

    @Test
    void writesAvoidAFolderThatHangsOrFails() throws IOException {
        Path failing = root.resolve("failing");
        open(3000, folder, failing, root.resolve("well"));
        disk.hangsWrites = file -> file.startsWith(folder);
        disk.failsWrites = file -> file.startsWith(failing);
        Loan stuck = Loan.filled(Entries.of(100, SIZE));
        tier.write(List.of(stuck));
        disk.pass(Duration.ofSeconds(1));
        assertEquals(range(1, 8, SIZE), writeInTurn(tier, EIGHT));
        disk.mend();
        assertTrue(stuck.whole());
    }

    @Test
    void closingOnAHungDiskReturnsAndKeepsWhatTheDiskMayStillTouch() throws IOException {
        open(1000);
        disk.hangsWrites = _ -> true;
        List<Loan> loans = EIGHT.stream().map(Loan::filled).toList();
        tier.write(List.copyOf(loans));
        Wait.until("the writers hang", () -> disk.hung.get() == 4);
        tier.close();
        Wait.until(
                "the queued writes end",
                () -> loans.stream().filter(Loan::isEnded).count() == 4);
        assertThrows(IOException.class, () -> disk.open(List.of(folder), SIZE));
        disk.mend();
        assertTrue(loans.stream().noneMatch(Loan::whole));
    }
}
