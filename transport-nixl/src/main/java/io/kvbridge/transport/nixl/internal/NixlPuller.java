package io.kvbridge.transport.nixl.internal;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.NativeLibrary;
import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.bindings.threads.TimedWait;
import io.kvbridge.spi.ExitWatch;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.ProcessIdentity;
import io.kvbridge.spi.Puller;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One bridge's agents. One serves: it holds the keys that peers read with, and lives as long as the bridge. A fixed
 * number of others read, and each is destroyed and replaced whenever one of its reads must be forced.
 */
final class NixlPuller implements Puller {
    private static final Shortage.Step<NixlPuller, RuntimeException> FREE = NixlPuller::free;
    private static final Logger LOG = LoggerFactory.getLogger(NixlPuller.class);

    /** How long closing waits for a reader that is stuck in a call to NIXL. */
    private static final long READER_WAIT_NANOS = TimeUnit.SECONDS.toNanos(3);

    private final NativeLibrary library;
    private final Backend backend;
    private final NixlOptions options;
    private final AgentSupply agents;
    private final List<ReaderThread> readers;
    private final Set<PlainAgent> plainAgents = ConcurrentHashMap.newKeySet();
    private final byte[] address;
    private final ProcessIdentity self = ProcessIdentity.current();
    private final ExitWatch exits = new ExitWatch("kvbridge-nixl-exits");

    private final ReentrantLock servingLock = new ReentrantLock();
    private final Agent serving;
    private final List<NixlRegistration> served = new ArrayList<>();
    private volatile boolean closed;

    NixlPuller(NativeLibrary library, Backend backend, NixlOptions options) throws IOException {
        this.library = library;
        this.backend = backend;
        this.options = options;
        agents = new AgentSupply(backend, options.spareAgent());
        readers = IntStream.range(0, options.readers())
                .mapToObj(index -> new ReaderThread(index, agents))
                .toList();
        try {
            serving = Agent.create(Agent.freshName(), backend, true);
        } catch (IOException e) {
            // NIXL does not say why it failed.
            Shortage.ruleOut(e);
            throw new UnavailableException(String.valueOf(e.getMessage()));
        }
        try {
            address = serving.address();
        } catch (IOException e) {
            serving.close();
            throw new UnavailableException(
                    e.getMessage() + "; " + backend.plugin() + " must be a backend that reaches peers");
        } catch (RuntimeException | Error e) {
            serving.close();
            throw e;
        }
    }

    @Override
    public String description() {
        return library.file() + ", " + backend.describe();
    }

    @Override
    public boolean simulated() {
        return library.simulated();
    }

    @Override
    public long minRunBytes() {
        return options.minRunBytes();
    }

    @Override
    public Registration register(Memory memory) throws IOException {
        Regions regions = Regions.of(memory);
        servingLock.lock();
        try {
            checkOpen();
            if (served.stream().anyMatch(other -> regions.overlaps(other.regions()))) {
                // NIXL would serve one pool's reads with the other's registration, even after that is gone.
                throw new UnavailableException("NIXL cannot register pools that interleave; adopt them as one pool");
            }
            // Readers send an empty notification before they load a further key, and nothing else takes those.
            Notifications.collect(serving, new ArrayDeque<>());
            Shortage.Step<Regions, IOException> undo = serving::deregister;
            serving.register(regions);
            try {
                NixlKey key = new NixlKey(memory.generation(), memory.blocks(), regions, serving.keysOf(regions));
                NixlRegistration registration = new NixlRegistration(this, memory, key);
                served.add(registration);
                return registration;
            } catch (IOException | RuntimeException | Error e) {
                Shortage.outlast(regions, undo);
                throw e;
            }
        } finally {
            servingLock.unlock();
        }
    }

    @Override
    public Session open(boolean reads, Consumer<String> broken) throws IOException {
        checkOpen();
        return reads ? new ReadingSession(this) : new ServingSession(address, self, exits);
    }

    @Override
    public void close() {
        closed = true;
        Shortage.outlast(this, FREE);
    }

    private void free() {
        exits.close();

        readers.forEach(ReaderThread::close);
        plainAgents.forEach(PlainAgent::close);
        long deadlineNanos = System.nanoTime() + READER_WAIT_NANOS;
        readers.forEach(reader -> reader.join(deadlineNanos));
        servingLock.lock();
        try (serving) {
            agents.close();
        } catch (IOException e) {
            LOG.warn("A NIXL agent is left behind", e);
        } finally {
            servingLock.unlock();
        }
    }

    ProcessIdentity self() {
        return self;
    }

    Backend backend() {
        return backend;
    }

    /** Those that must close with the bridge. */
    Set<PlainAgent> plainAgents() {
        return plainAgents;
    }

    void checkOpen() throws IOException {
        if (closed) {
            throw new IOException("the NIXL transport is closed");
        }
    }

    /** Peers are spread over the readers, so that forcing one disturbs few others. */
    PeerConnection connection(Metadata peer) {
        return new PeerConnection(
                Collections.min(
                        readers,
                        Comparator.comparingInt(reader -> reader.connections().get())),
                peer);
    }

    ReadPlan plan(ReadPlan.Source source, ReadPlan.Destination destination, long bytes) {
        return new ReadPlan(source, destination, bytes, options.windowBytes());
    }

    /**
     * A reader that is stuck catches up later, and still before it reads into new memory at the same addresses. If
     * this throws, peers may still reach the memory, and it may be called again.
     */
    void deregister(NixlRegistration registration) throws IOException {
        // The spare comes first, because a reader may take it at any time.
        agents.deregister(registration);
        long deadlineNanos = System.nanoTime() + READER_WAIT_NANOS;
        for (CountDownLatch done :
                readers.stream().map(reader -> reader.deregister(registration)).toList()) {
            TimedWait.until(deadlineNanos, nanos -> done.await(nanos, TimeUnit.NANOSECONDS));
        }
        servingLock.lock();
        try {
            if (!closed && served.contains(registration)) {
                serving.deregister(registration.regions());
                served.remove(registration);
            }
        } finally {
            servingLock.unlock();
        }
    }
}
