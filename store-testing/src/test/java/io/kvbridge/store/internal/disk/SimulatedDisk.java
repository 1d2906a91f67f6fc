package io.kvbridge.store.internal.disk;

import io.kvbridge.store.spi.DiskIo;
import io.kvbridge.store.testing.Wait;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;

/**
 * Real files, behind switches that make them misbehave. It also knows which tables a power failure would set
 * back.
 */
final class SimulatedDisk {
    final AtomicLong clock = new AtomicLong();
    /** Changes how many bytes a read says that it moved. */
    volatile long readsShortBy;

    volatile long writesShortBy;
    volatile Predicate<Path> failsReads = _ -> false;
    volatile Predicate<Path> failsWrites = _ -> false;
    volatile boolean readOnly;
    volatile boolean failsSync;
    volatile Predicate<Path> hangsReads = _ -> false;
    volatile Predicate<Path> hangsWrites = _ -> false;
    volatile Predicate<Path> hangsScan = _ -> false;
    final AtomicInteger hung = new AtomicInteger();
    final Set<Path> tablesWithUnsyncedErasures = ConcurrentHashMap.newKeySet();

    private final DiskIo.Provider real;

    SimulatedDisk(DiskIo.Provider real) {
        this.real = real;
    }

    DiskDriver open(List<Path> folders, long budgetBytes) throws IOException {
        return new DiskDriver(folders, budgetBytes, () -> new Io(real.start()), FaultyTable::new, clock::get);
    }

    /** Ends every fault, and every pause that one has caused. */
    void mend() {
        failsReads = failsWrites = hangsReads = hangsWrites = hangsScan = _ -> false;
        readOnly = failsSync = false;
        readsShortBy = writesShortBy = 0;
        pass(Duration.ofMinutes(1));
    }

    void pass(Duration time) {
        clock.addAndGet(time.toNanos());
    }

    private void hangWhile(BooleanSupplier hangs) {
        if (hangs.getAsBoolean()) {
            hung.incrementAndGet();
            Wait.until("the disk is mended", () -> !hangs.getAsBoolean());
            hung.decrementAndGet();
        }
    }

    private final class Io implements DiskIo {
        private final DiskIo io;

        Io(DiskIo io) {
            this.io = io;
        }

        @Override
        public DataFile open(Path path, boolean direct) throws IOException {
            DataFile file = io.open(path, direct);
            return new DataFile() {
                @Override
                public void read(MemorySegment memory, long position, Executor executor, Completion completion) {
                    hangWhile(() -> hangsReads.test(path));
                    if (failsReads.test(path)) {
                        completion.completed(0, new IOException("Input/output error"));
                    } else {
                        file.read(
                                memory,
                                position,
                                executor,
                                (bytes, failure) -> completion.completed(bytes - readsShortBy, failure));
                    }
                }

                @Override
                public void write(MemorySegment memory, long position, Executor executor, Completion completion) {
                    hangWhile(() -> hangsWrites.test(path));
                    if (readOnly || failsWrites.test(path)) {
                        completion.completed(0, new IOException("Read-only file system"));
                    } else {
                        file.write(
                                memory.asSlice(0, memory.byteSize() - writesShortBy), position, executor, completion);
                    }
                }

                @Override
                public void close() throws IOException {
                    file.close();
                }
            };
        }

        @Override
        public void close() {
            io.close();
        }
    }

    private final class FaultyTable extends Table {
        private final Path path;

        FaultyTable(Path path) {
            super(path);
            this.path = path;
        }

        @Override
        byte[] readAll() throws IOException {
            hangWhile(() -> hangsScan.test(path));
            refuseIf(failsReads.test(path));
            return super.readAll();
        }

        @Override
        void write(int slot, byte[] header) throws IOException {
            refuseIf(readOnly || failsWrites.test(path));
            super.write(slot, header);
            if (Table.isEmpty(header, 0)) {
                tablesWithUnsyncedErasures.add(path);
            }
        }

        @Override
        void sync() throws IOException {
            refuseIf(failsSync);
            tablesWithUnsyncedErasures.remove(path);
        }

        @Override
        void delete() throws IOException {
            refuseIf(readOnly);
            super.delete();
            tablesWithUnsyncedErasures.remove(path);
        }

        private static void refuseIf(boolean refused) throws IOException {
            if (refused) {
                throw new IOException("a simulated fault");
            }
        }
    }
}
