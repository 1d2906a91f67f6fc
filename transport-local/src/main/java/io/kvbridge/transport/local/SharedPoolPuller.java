package io.kvbridge.transport.local;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.bindings.threads.Task;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.ExitWatch;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.ProcessIdentity;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.RunCursor;
import io.kvbridge.spi.RunPairs;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Copies out of a read-only mapping of the source's pool: on a few threads, or by the destination's GPU. The
 * source cannot stop it, so only the source's confirm protects it.
 */
final class SharedPoolPuller implements Puller {
    /** Small enough for threads to end a copy together, and large enough that they rarely meet at the queue. */
    private static final long BATCH_BYTES = 256 << 10;

    private final ProcessIdentity identity;
    private final int threads;
    private final ReadQueue queue;
    private final ExitWatch exits = new ExitWatch("kvbridge-shared-watch");

    SharedPoolPuller(ProcessIdentity identity, int threads) {
        this.identity = identity;
        this.threads = threads;
        queue = new ReadQueue("kvbridge-shared-", threads, MappingReader::new);
    }

    @Override
    public Registration register(Memory memory) {
        byte[] key = memory.sharedKey();
        return new Registration() {
            @Override
            public byte[] key() {
                return key == null ? new byte[0] : key;
            }

            @Override
            public String unreadable() {
                return key == null ? "only a pool of at least 512 KiB from Bridge.allocate lies in shared memory" : "";
            }

            @Override
            public void close() {}
        };
    }

    @Override
    public Session open(boolean reads, Consumer<String> broken) {
        return new MappingSession(reads);
    }

    @Override
    public long minRunBytes() {
        return 0;
    }

    @Override
    public boolean pinsMemory() {
        return false;
    }

    @Override
    public String description() {
        return "pools in shared memory, read by " + threads + " threads";
    }

    @Override
    public void close() {
        exits.close();
        queue.close();
    }

    private final class MappingSession extends LocalSession {
        private final PeerPools pools = new PeerPools();

        MappingSession(boolean reads) {
            super(identity, exits, reads);
        }

        @Override
        void requirePermission(long pid) throws IOException {
            try {
                Files.readSymbolicLink(Path.of("/proc/" + pid + "/exe"));
            } catch (AccessDeniedException e) {
                throw new UnavailableException("the peer's shared memory cannot be opened; run both as the same user");
            }
        }

        @Override
        Runnable start(RunPairs runs, byte[] peerKey, Completion completion) throws IOException {
            PeerPools.Mapped pool = pools.get(peerPid(), peerKey);
            RunCursor from =
                    pool.memory.locate(runs.from().runs()).cursor(runs.from().position());
            RunPairs mapped = new RunPairs(from, runs.to(), runs.bytes());
            Completion unmapping = new Unmapping(pool, completion);
            Memory destination = Objects.requireNonNull(runs.to().runs().memory());
            pool.use();
            if (!destination.onHost()) {
                return startOnGpu(destination.device(), mapped, unmapping);
            }
            try {
                return queue.add(peerPid(), mapped, unmapping);
            } catch (RuntimeException | Error notQueued) {
                pool.endUse();
                throw notQueued;
            }
        }

        /** A device that throws may have started, so that is a failure with no proof. */
        private static Runnable startOnGpu(Device gpu, RunPairs runs, Completion completion) {
            try {
                return gpu.copy(runs, completion);
            } catch (OutOfMemoryError e) {
                completion.failed(Shortage.describe(e));
                return Task.NOTHING;
            }
        }

        @Override
        public void forget(byte[] peerKey) {
            pools.forget(peerKey);
        }

        @Override
        public void close(Runnable readersStopped) {
            pools.forgetAll();
            super.close(readersStopped);
        }
    }

    /** Ends a read's use of its mapping, on the proof. */
    private record Unmapping(PeerPools.Mapped pool, Completion read) implements Completion {
        @Override
        public void failed(String cause) {
            read.failed(cause);
        }

        @Override
        public void stopped() {
            try {
                pool.endUse();
            } finally {
                read.stopped();
            }
        }
    }

    private static final class MappingReader implements ReadQueue.Reader {
        private @Nullable RunPairs batch;

        @Override
        public void load(RunPairs runs) {
            batch = runs.split(BATCH_BYTES);
        }

        @Override
        public @Nullable String read(int pid) {
            RunPairs own = Objects.requireNonNull(batch);
            batch = null;
            own.from().copyTo(own.to(), own.bytes());
            return null;
        }
    }
}
