package io.kvbridge.transport.local;

import io.kvbridge.UnavailableException;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.ExitWatch;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.ProcessIdentity;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.RunPairs;
import java.io.IOException;
import java.util.Objects;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Reads another process's memory on a few threads. The source cannot stop it, so only the source's confirm protects it. */
final class CmaPuller implements Puller {
    private static final long MIN_RUN_BYTES = 2048;

    private final ProcessIdentity identity;
    private final ReadQueue queue;
    private final int threads;
    private final ScheduledExecutorService watcher = Executors.newSingleThreadScheduledExecutor(
            Thread.ofPlatform().name("kvbridge-cma-watch").daemon().factory());
    private final ExitWatch exits = new ExitWatch(watcher);

    CmaPuller(ProcessIdentity identity, int threads) {
        this.identity = identity;
        this.threads = threads;
        queue = new ReadQueue(threads);
    }

    @Override
    public Registration register(Memory memory) throws IOException {
        if (!memory.onHost()) {
            throw new UnavailableException("process_vm_readv reads host memory only");
        }
        return new Registration() {
            @Override
            public byte[] key() {
                return new byte[0];
            }

            @Override
            public void close() {}
        };
    }

    @Override
    public Session open(boolean reads, Consumer<String> broken) {
        return new CmaSession(reads);
    }

    @Override
    public long minRunBytes() {
        return MIN_RUN_BYTES;
    }

    @Override
    public String description() {
        return "process_vm_readv on " + threads + " threads, where ptrace rules allow it";
    }

    @Override
    public void close() {
        exits.close();
        watcher.shutdownNow();
        queue.close();
    }

    private final class CmaSession implements Session {
        private final boolean reads;
        /** It knows the process's start time too, so a reused pid does not pass for it. */
        private volatile @Nullable ProcessHandle peer;

        CmaSession(boolean reads) {
            this.reads = reads;
        }

        @Override
        public byte[] address() {
            return identity.encode();
        }

        @Override
        public void connect(byte[] peerAddress) throws IOException {
            long pid = Host.pidOf(identity, peerAddress);
            peer = ProcessHandle.of(pid)
                    .orElseThrow(() -> new UnavailableException("the peer's process is not visible"));
            if (reads) {
                ProcessReader.requirePermission(pid);
            }
        }

        @Override
        public Runnable pull(RunPairs runs, byte[] peerKey, Registration destination, Completion completion) {
            return queue.add((int) Objects.requireNonNull(peer).pid(), runs, completion);
        }

        @Override
        public boolean stopsReaders() {
            return false;
        }

        /** The core has cancelled this session's pulls, and a call that is under way returns by itself. */
        @Override
        public void close(Runnable readersStopped) {
            ProcessHandle reader = peer;
            if (!reads && reader != null && !watcher.isShutdown()) {
                exits.add(reader, readersStopped);
            }
        }
    }
}
