package io.kvbridge.transport.local;

import io.kvbridge.UnavailableException;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.ExitWatch;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.ProcessIdentity;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.RunPairs;
import java.io.IOException;
import java.util.function.Consumer;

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
        queue = new ReadQueue("kvbridge-cma-", threads, ProcessReader::new);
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
    public boolean pinsMemory() {
        return false;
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

    private final class CmaSession extends LocalSession {
        CmaSession(boolean reads) {
            super(identity, exits, reads);
        }

        @Override
        void requirePermission(long pid) throws IOException {
            ProcessReader.requirePermission(pid);
        }

        @Override
        Runnable start(RunPairs runs, byte[] peerKey, Completion completion) {
            return queue.add(peerPid(), runs, completion);
        }
    }
}
