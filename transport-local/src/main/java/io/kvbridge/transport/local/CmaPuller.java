package io.kvbridge.transport.local;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.bindings.threads.Task;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.ExitWatch;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.ProcessIdentity;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.RunPairs;
import java.io.IOException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Reads another process's memory on a few threads. The source cannot stop it, so only the source's confirm
 * protects it.
 */
final class CmaPuller implements Puller {
    private static final long MIN_RUN_BYTES = 2048;
    private static final byte[] NO_KEY = {};

    private final ProcessIdentity identity;
    private final ReadQueue queue;
    private final int threads;

    private final ExitWatch exits = new ExitWatch("kvbridge-cma-watch");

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
                return NO_KEY;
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
        queue.close();
    }

    private final class CmaSession implements Session {
        private final boolean reads;
        /** Set once it is connected. */
        private volatile int peerPid;
        /** The reader's process, at the source's end. */
        private volatile ExitWatch.@Nullable Watched reader;

        CmaSession(boolean reads) {
            this.reads = reads;
        }

        @Override
        public byte[] address() {
            return identity.encode();
        }

        @Override
        public void connect(byte[] peerAddress) throws IOException {
            long pid = SameHost.pidOf(identity, peerAddress);
            if (reads) {
                ProcessReader.requirePermission(pid);
            } else {
                reader = exits.watch(pid);
                if (reader == null) {
                    throw new UnavailableException("the peer's process " + pid + " is not visible in /proc");
                }
            }
            peerPid = (int) pid;
        }

        @Override
        public Runnable pull(RunPairs runs, byte[] peerKey, Registration destination, Completion completion) {
            try {
                return queue.add(peerPid, runs, completion);
            } catch (OutOfMemoryError e) {
                completion.failed(Shortage.describe(e));
                completion.stopped();
                return Task.NOTHING;
            }
        }

        @Override
        public boolean stopsReaders() {
            return false;
        }

        /** The core has cancelled this session's pulls, and a call that is under way returns by itself. */
        @Override
        public void close(Runnable readersStopped) {
            ExitWatch.Watched watched = reader;
            if (watched != null) {
                watched.whenExited(readersStopped);
            }
        }
    }
}
