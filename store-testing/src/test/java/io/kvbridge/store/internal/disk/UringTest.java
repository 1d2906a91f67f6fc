package io.kvbridge.store.internal.disk;

import static io.kvbridge.store.testing.Entries.figure;
import static io.kvbridge.store.testing.Entries.range;
import static io.kvbridge.store.testing.Entries.read;
import static io.kvbridge.store.testing.Entries.write;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.kvbridge.store.spi.DiskIo;
import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.uring.UringProvider;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The disk tier's tests again, through a real ring. */
class UringTest {
    /** Skips only where the kernel forbids it. */
    @BeforeAll
    static void needsARing() {
        try {
            new UringProvider().start().close();
        } catch (IOException e) {
            assumeTrue(
                    !e.getMessage().contains("needs Linux;") && !e.getMessage().contains("io_uring_setup failed"),
                    e.getMessage());
            throw new UncheckedIOException(e);
        }
    }

    @Test
    void directIoReallyIsDirect(@TempDir Path folder) throws IOException {
        Path path = Files.write(folder.resolve("file"), new byte[8192]);
        try (DiskIo io = new UringProvider().start();
                DiskIo.DataFile _ = io.open(path, BlockingIo.takesDirectIo(path));
                DiskIo.DataFile _ = new BlockingIo().open(path, BlockingIo.takesDirectIo(path))) {
            List<Integer> flags = new ArrayList<>();
            for (Path descriptor : DiskRig.list(Path.of("/proc/self/fd"), "")) {
                if (Files.exists(descriptor) && Files.isSameFile(descriptor, path)) {
                    String line = Files.readAllLines(
                                    Path.of("/proc/self/fdinfo").resolve(descriptor.getFileName()))
                            .get(1);
                    // All but O_CLOEXEC, which the JDK leaves off.
                    flags.add(Integer.parseInt(line.substring("flags:".length()).strip(), 8) & ~0x80000);
                }
            }
            assertEquals(List.of(flags.getFirst(), flags.getFirst()), flags);
        }
    }

    /** Mooncake #3066: completions of one batch were counted for another. */
    @Test
    void manyMoreTransfersThanTheRingHoldsEachGetTheirOwnResult(@TempDir Path folder) throws IOException {
        try (DiskDriver tier = DiskDriver.open(List.of(folder), 1 << 30, true)) {
            List<Entry> entries = range(0, 2000, 4096);
            assertEquals(entries, write(tier, entries));
            DiskRig.truncate(DiskRig.list(folder, ".data").getFirst(), 1000 * 4096);
            assertEquals(1000, read(tier, entries).size());
            assertEquals(1000, figure(tier, "damagedEntries"));
        }
    }

    @Nested
    class Faults extends DiskFaultsTest {
        @Override
        DiskIo.Provider io() {
            return new UringProvider();
        }
    }

    @Nested
    class Model extends DiskModelTest {
        @Override
        DiskIo.Provider io() {
            return new UringProvider();
        }
    }

    @Nested
    class Processes extends DiskProcessTest {
        @Override
        boolean ioUring() {
            return true;
        }
    }
}
