package io.kvbridge.transport.local;

import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.spi.PeerMemory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;

/**
 * The pools of one peer that a session has mapped. Each stays mapped until the peer withdraws it, and its last
 * read has stopped.
 */
final class PeerPools {
    private static final Shortage.Step<PeerMemory, RuntimeException> UNMAP = PeerMemory::close;
    /** A process may have about 65,000 mappings. */
    private static final int MAX_MAPPED = 4096;

    /** A mapping, and how many use it: the reads in flight, and this session until it forgets the pool. */
    static final class Mapped {
        final PeerMemory memory;
        private int users = 1;

        private Mapped(PeerMemory memory) {
            this.memory = memory;
        }

        synchronized void use() {
            users++;
        }

        synchronized void endUse() {
            if (--users == 0) {
                Shortage.outlast(memory, UNMAP);
            }
        }
    }

    private final LinkedHashMap<ByteBuffer, Mapped> byKey = new LinkedHashMap<>(16, 0.75f, true);

    /**
     * The mapping of the pool with this key. It lasts until the next call of this class, unless the caller uses it.
     */
    Mapped get(long pid, byte[] key) throws IOException {
        ByteBuffer name = ByteBuffer.wrap(key);
        Mapped mapped = byKey.get(name);
        if (mapped == null) {
            if (byKey.size() == MAX_MAPPED) {
                forgetOldest();
            }
            mapped = new Mapped(new PeerMemory(key));
            try {
                mapped.memory.map(pid);
                byKey.put(name, mapped);
            } catch (IOException | RuntimeException | Error e) {
                byKey.remove(name);
                mapped.endUse();
                throw e;
            }
        }
        return mapped;
    }

    void forget(byte[] key) {
        Mapped mapped = byKey.remove(ByteBuffer.wrap(key));
        if (mapped != null) {
            mapped.endUse();
        }
    }

    void forgetAll() {
        while (!byKey.isEmpty()) {
            forgetOldest();
        }
    }

    private void forgetOldest() {
        forget(byKey.firstEntry().getKey().array());
    }
}
