package io.kvbridge.store.internal.disk;

import static io.kvbridge.store.testing.Entries.figure;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.kvbridge.store.spi.DiskIo;
import io.kvbridge.store.spi.TierDriver;
import io.kvbridge.store.testing.Wait;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A tier in a temporary folder, on a {@link SimulatedDisk}. */
abstract class DiskRig {
    static final long SIZE = 8192;

    @TempDir
    Path root;

    Path folder;
    SimulatedDisk disk;
    DiskDriver tier;

    DiskIo.Provider io() {
        return BlockingIo::new;
    }

    @BeforeEach
    void makeDisk() {
        folder = root.resolve("a folder");
        disk = new SimulatedDisk(io());
    }

    @AfterEach
    void leavesNoFileOpen() {
        disk.mend();
        if (tier != null) {
            tier.close();
        }
        awaitClosed();
    }

    /** Closes the tier if one is open, opens one with room for so many entries, and waits for its scan. */
    void open(long entries, Path... folders) throws IOException {
        close();
        tier = disk.open(folders.length == 0 ? List.of(folder) : List.of(folders), entries * SIZE);
        awaitScan(tier);
    }

    void close() {
        if (tier != null) {
            tier.close();
            awaitClosed();
        }
    }

    static void awaitScan(TierDriver tier) {
        Wait.until("the scan ends", () -> figure(tier, "segmentsToScanNow") == 0);
    }

    private void awaitClosed() {
        Wait.until(
                "the tier has closed",
                () -> Thread.getAllStackTraces().keySet().stream()
                        .noneMatch(thread -> thread.getName().startsWith("kvbridge-disk")));
        Path descriptors = Path.of("/proc/self/fd");
        for (Path descriptor : Files.exists(descriptors) ? list(descriptors, "") : List.<Path>of()) {
            assertFalse(target(descriptor).startsWith(root), "still open: " + target(descriptor));
        }
    }

    private static Path target(Path descriptor) {
        try {
            return Files.readSymbolicLink(descriptor);
        } catch (IOException closedMeanwhile) {
            return descriptor;
        }
    }

    static List<Path> list(Path folder, String suffix) {
        try (Stream<Path> files = Files.list(folder)) {
            return files.filter(file -> file.toString().endsWith(suffix))
                    .sorted()
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static long bytesIn(Path folder, String suffix) {
        return list(folder, suffix).stream()
                .mapToLong(file -> file.toFile().length())
                .sum();
    }

    static void flipBit(Path file, long position) throws IOException {
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            ByteBuffer one = ByteBuffer.allocate(1);
            channel.read(one, position);
            channel.write(one.put(0, (byte) (one.get(0) ^ 4)).clear(), position);
        }
    }

    static void truncate(Path file, long size) throws IOException {
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
            channel.truncate(size);
        }
    }
}
