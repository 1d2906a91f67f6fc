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

import io.kvbridge.store.DiskTier;
import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.EntryHeader;
import io.kvbridge.store.testing.Entries;
import io.kvbridge.store.testing.Wait;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DiskTierTest extends DiskRig {
    @ParameterizedTest
    @ValueSource(longs = {1, 100, 4095, 4096, 4097, 2 << 20})
    void entriesOfAnySizeComeBackAfterARestart(long bytes) throws IOException {
        List<Entry> entries = range(0, 5, bytes);
        open(100_000);
        assertEquals(entries, write(tier, entries));
        assertEquals(entries, read(tier, entries));
        open(100_000);
        assertEquals(entries, found(tier, range(0, 9, bytes)));
        assertEquals(entries, read(tier, range(0, 9, bytes)));
        assertEquals(5 * bytes, figure(tier, "bytes"));
        assertEquals(5 * (bytes + EntryHeader.BYTES), bytesIn(folder, ""));
    }

    @Test
    void anEntryIsNotWrittenTwice() throws IOException {
        open(100);
        write(tier, range(0, 10, SIZE));
        assertEquals(range(0, 12, SIZE), write(tier, range(0, 12, SIZE)));
        assertEquals(12, figure(tier, "writtenEntries"));
    }

    @Test
    void aKeyWithAnotherSizeIsAMiss() throws IOException {
        open(100);
        write(tier, range(0, 1, SIZE));
        assertEquals(List.of(), read(tier, List.of(new Entry(Entries.of(0, SIZE).key(), 4096, "", 0, 0))));
        assertEquals(0, figure(tier, "damagedEntries"));
    }

    @Test
    void theWholeBudgetHoldsTheNewestEntries() throws IOException {
        open(100);
        writeInTurn(tier, range(0, 350, SIZE));
        assertEquals(range(250, 350, SIZE), read(tier, range(0, 350, SIZE)));
        assertEquals(100 * SIZE, bytesIn(folder, ".data"));
        assertEquals(250, figure(tier, "evictedEntries"));
    }

    @Test
    void anEntryThatIsUsedOutlastsThoseThatAreNot() throws IOException {
        open(100);
        List<Entry> hot = range(0, 10, SIZE);
        write(tier, hot);
        for (long from = 10; from < 500; from += 50) {
            assertEquals(hot, read(tier, hot));
            writeInTurn(tier, range(from, from + 50, SIZE));
        }
        assertEquals(List.of(), found(tier, range(10, 400, SIZE)));
    }

    /** LMCache #4564. */
    @Test
    void whatEarlierRunsWroteCountsAgainstTheBudget() throws IOException {
        for (long run = 0; run < 4; run++) {
            open(100);
            writeInTurn(tier, range(run * 70, run * 70 + 70, SIZE));
            assertEquals(Math.min(100, run * 70 + 70) * SIZE, bytesIn(folder, ".data"));
        }
        open(30);
        assertTrue(bytesIn(folder, ".data") <= 30 * SIZE);
        assertTrue(read(tier, range(210, 280, SIZE)).size() >= 27);
    }

    @Test
    void entriesOfANewSizeTakeOverTheBudget() throws IOException {
        open(128);
        writeInTurn(tier, range(0, 128, SIZE));
        for (Entry entry : range(0, 100, 3 * SIZE)) {
            assertEquals(List.of(entry), write(tier, List.of(entry)));
            assertTrue(bytesIn(folder, ".data") <= 128 * SIZE);
        }
        assertEquals(range(58, 100, 3 * SIZE), read(tier, range(0, 100, 3 * SIZE)));
    }

    @Test
    void endlessSizesMakeABoundedNumberOfFiles() throws IOException {
        open(100_000);
        for (int bytes = 1; bytes <= Index.MAX_SEGMENTS + 10; bytes++) {
            assertEquals(1, write(tier, range(0, 1, bytes)).size());
        }
        assertEquals(Index.MAX_SEGMENTS, list(folder, ".data").size());
    }

    @Test
    void anEntryLargerThanTheBudgetIsRefusedAndEvictsNothing() throws IOException {
        open(4);
        writeInTurn(tier, range(0, 4, SIZE));
        assertEquals(List.of(), write(tier, range(0, 1, 4 * SIZE + 1)));
        assertEquals(1, figure(tier, "oversizedEntries"));
        assertEquals(4, figure(tier, "entries"));
    }

    @Test
    void foldersShareTheEntriesAndMayChangeBetweenRuns() throws IOException {
        Path second = root.resolve("second");
        open(100, folder, second);
        writeInTurn(tier, range(0, 100, SIZE));
        assertEquals(50 * SIZE, bytesIn(second, ".data"));
        open(150, root.resolve("third"), second, folder);
        assertEquals(100, read(tier, range(0, 100, SIZE)).size());
        open(50, second);
        assertEquals(50, read(tier, range(0, 100, SIZE)).size());
    }

    @Test
    void entriesAreListedWholeAndNewestFirst() throws IOException {
        open(128, folder, root.resolve("second"));
        writeInTurn(tier, range(0, 200, SIZE));
        List<Long> numbers = new ArrayList<>();
        tier.entries().forEachRemaining(entry -> {
            assertEquals(Entries.of(entry.key().word3(), SIZE), entry);
            assertTrue(Math.abs(199 - numbers.size() - entry.key().word3()) <= 1);
            numbers.add(entry.key().word3());
        });
        assertEquals(128, Set.copyOf(numbers).size());
    }

    @Test
    void itServesWhileItIsStillScanning() throws IOException {
        open(128);
        writeInTurn(tier, range(0, 64, SIZE));
        close();
        disk.hangsScan = table -> table.toString().contains("-v1-1-");
        tier = disk.open(List.of(folder), 128 * SIZE);
        Wait.until("the scan hangs", () -> disk.hung.get() == 1);
        assertEquals(range(60, 64, SIZE), read(tier, range(60, 64, SIZE)));
        assertEquals(List.of(), read(tier, range(0, 4, SIZE)));
        assertEquals(range(0, 2, SIZE), write(tier, range(0, 2, SIZE)));

        // The two are now on the disk twice, and the removal must find the copies that are not scanned yet.
        CompletableFuture<Boolean> removed = CompletableFuture.supplyAsync(() -> tier.remove(range(0, 3, SIZE)));
        disk.mend();
        assertTrue(removed.join());
        open(128);
        assertEquals(range(3, 64, SIZE), read(tier, range(0, 64, SIZE)));
    }

    @Test
    void aRemovalIsSyncedAndItsRoomIsUsedAgain() throws IOException {
        open(64);
        writeInTurn(tier, range(0, 70, SIZE));
        assertFalse(disk.tablesWithUnsyncedErasures.isEmpty());
        assertTrue(tier.remove(range(0, 1, SIZE)));
        assertEquals(
                Set.of(), disk.tablesWithUnsyncedErasures, "an evicted entry could come back after a power failure");
        assertTrue(tier.remove(range(30, 40, SIZE)));
        assertEquals(Set.of(), disk.tablesWithUnsyncedErasures);
        writeInTurn(tier, range(70, 75, SIZE));
        assertEquals(6, figure(tier, "evictedEntries"));
        open(64);
        assertEquals(List.of(), read(tier, range(30, 40, SIZE)));
        assertEquals(59, figure(tier, "entries"));
    }

    @Test
    void anInterruptedCallerHarmsNothing() throws IOException {
        open(64);
        Thread.currentThread().interrupt();
        assertEquals(4, write(tier, range(0, 4, SIZE)).size());
        tier.remove(range(0, 1, SIZE));
        assertTrue(Thread.interrupted());
        assertEquals(3, read(tier, range(1, 4, SIZE)).size());
    }

    @Test
    void aClosedTierGivesBuffersBackAndPromisesNoRemoval() throws IOException {
        open(64);
        write(tier, range(0, 4, SIZE));
        close();
        assertEquals(List.of(), read(tier, range(0, 4, SIZE)));
        assertEquals(List.of(), write(tier, range(4, 8, SIZE)));
        assertFalse(tier.remove(range(0, 4, SIZE)));
    }

    @Test
    void onlyItsUserCanReadItsFilesAndOtherFilesAreLeftAlone() throws IOException {
        Path notes = Files.writeString(Files.createDirectories(folder).resolve("notes.data"), "mine");
        open(4);
        writeInTurn(tier, range(0, 20, SIZE));
        open(1);
        assertEquals("mine", Files.readString(notes));
        Files.delete(notes);
        for (Path file : list(folder, "")) {
            assertEquals("rw-------", PosixFilePermissions.toString(Files.getPosixFilePermissions(file)));
        }
    }

    @Test
    void aFolderThatCannotBeUsedIsRefusedWithTheReason() throws IOException {
        Path file = Files.createFile(root.resolve("file"));
        assertRefused(file + " is not a folder", folder, file);
        assertRefused("already in use in this process", folder, Files.createSymbolicLink(root.resolve("link"), folder));
        Files.createFile(folder.resolve("kvbridge-v2-1-4096.data"));
        assertRefused("it holds format 2, and this kvbridge reads format 1", folder);
        assertThrows(IllegalArgumentException.class, () -> DiskTier.in(List.of(), 1));
        assertThrows(IllegalArgumentException.class, () -> DiskTier.in(List.of(folder), 0));
    }

    private static void assertRefused(String reason, Path... folders) {
        String message = assertThrows(IOException.class, DiskTier.in(List.of(folders), SIZE)::open)
                .getMessage();
        assertTrue(message.contains(reason), message);
    }

    /** The files were written by the first release of the format, and are never made again. */
    @Test
    void aFolderOfFormat1OpensWhole() throws IOException {
        Files.createDirectories(folder);
        for (Path file : list(Path.of("src/test/resources/disk-format-1"), "")) {
            Files.copy(file, folder.resolve(file.getFileName()));
        }
        open(1000);
        List<Entry> kept = List.of(Entries.of(0, 100), Entries.of(1, 100), Entries.of(3, 100), Entries.of(17, 4096));
        Set<Entry> listed = new HashSet<>();
        tier.entries().forEachRemaining(listed::add);
        assertEquals(Set.copyOf(kept), listed);
        assertEquals(kept, read(tier, kept));
        assertEquals(0, figure(tier, "damagedEntries"));
    }
}
