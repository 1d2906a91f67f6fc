package io.kvbridge.transport.nixl.internal;

import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.bindings.threads.Task;
import io.kvbridge.bindings.threads.TaskThread;
import java.io.IOException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes a bridge's reading agents.
 *
 * <p>A new agent is a new UCX context, which has to pin every destination again. That can take seconds for a
 * large pool, and all of a reader's peers would wait for it after one forced read. So once a pool has been read
 * into, a spare agent is kept that has it registered.
 */
final class AgentSupply {
    private static final Shortage.Step<AgentSupply, IOException> DISCARD = AgentSupply::discard;
    private static final Logger LOG = LoggerFactory.getLogger(AgentSupply.class);

    private final Backend backend;
    private final boolean keepsSpare;
    private final Set<NixlRegistration> destinations = ConcurrentHashMap.newKeySet();
    private final TaskThread background = new TaskThread("kvbridge-nixl-spare");
    private final Task prepare = new Task(this::prepare);

    // Guarded by this.
    private @Nullable ReadingAgent spare;
    private boolean closed;

    AgentSupply(Backend backend, boolean keepsSpare) {
        this.backend = backend;
        this.keepsSpare = keepsSpare;
    }

    Backend backend() {
        return backend;
    }

    /** A reader's first agent is made anew, and only one that replaces another is the spare. */
    ReadingAgent take(boolean replacement) throws IOException {
        if (replacement) {
            synchronized (this) {
                ReadingAgent ready = spare;
                if (ready != null) {
                    background.execute(prepare);
                    spare = null;
                    return ready;
                }
            }
        }
        return new ReadingAgent(backend);
    }

    /** Notes that a reader has registered a destination. It does not block. */
    void readInto(NixlRegistration destination) {
        if (keepsSpare) {
            destinations.add(destination);
            background.execute(prepare);
        }
    }

    /** Call it once no reader uses the memory. */
    synchronized void deregister(NixlRegistration destination) throws IOException {
        destinations.remove(destination);
        try {
            if (spare != null) {
                spare.deregister(destination);
            }
        } catch (IOException | RuntimeException | Error e) {
            discard();
        }
    }

    synchronized void close() throws IOException {
        closed = true;
        discard();
    }

    private synchronized void prepare() {
        try {
            try {
                if (!closed) {
                    ReadingAgent ready = spare != null ? spare : new ReadingAgent(backend);
                    spare = ready;
                    for (NixlRegistration destination : destinations) {
                        ready.register(destination);
                    }
                }
            } catch (IOException | RuntimeException | Error e) {
                Shortage.outlast(this, DISCARD);
                throw e;
            }
        } catch (IOException e) {
            LOG.warn(
                    "There is no spare NIXL agent, so the reads after a forced one will start late: {}",
                    e.getMessage());
        }
    }

    private void discard() throws IOException {
        if (spare != null) {
            spare.destroy();
            spare = null;
        }
    }
}
