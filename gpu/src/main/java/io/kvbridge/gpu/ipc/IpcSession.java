package io.kvbridge.gpu.ipc;

import io.kvbridge.UnavailableException;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.ExitWatch;
import io.kvbridge.spi.ProcessIdentity;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.RunPairs;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.LinkedHashMap;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One direction of reads between two processes of a host. Nothing can force a GPU to stop, so closing it cancels its
 * reads, and each of them completes when its own event does.
 */
final class IpcSession implements Puller.Session {
    private static final int MAX_SOURCES = 1024;

    private final ProcessIdentity self;
    private final boolean needsPidNamespace;
    private final Executor mapper;
    private final @Nullable ExitWatch exits;
    private final Consumer<IpcSession> onClose;
    private final Set<Pull> pulls = ConcurrentHashMap.newKeySet();
    private final LinkedHashMap<Route, Source> sources = new LinkedHashMap<>(16, 0.75f, true);
    private volatile boolean inThisProcess;
    private volatile @Nullable ProcessHandle peerProcess;
    private boolean closed;

    /** A mapping belongs to the destination's device, so it lasts no longer than the destination's pool. */
    private record Route(long sourceId, SharedMemory destination) {}

    /** {@code exits} is null at the end that reads. */
    IpcSession(
            ProcessIdentity self,
            boolean needsPidNamespace,
            Executor mapper,
            @Nullable ExitWatch exits,
            Consumer<IpcSession> onClose) {
        this.self = self;
        this.needsPidNamespace = needsPidNamespace;
        this.mapper = mapper;
        this.exits = exits;
        this.onClose = onClose;
    }

    @Override
    public byte[] address() {
        return self.encode();
    }

    @Override
    public void connect(byte[] peerAddress) throws UnavailableException {
        ProcessIdentity peer = ProcessIdentity.decode(peerAddress);
        if (!peer.host().equals(self.host())) {
            throw new UnavailableException("the peer is on another host");
        }
        inThisProcess = peer.equals(self);
        if (peer.pidNamespace().equals(self.pidNamespace())) {
            // The handle knows when its process started, so one that gets the same id later is not mistaken for it.
            peerProcess = inThisProcess ? null : ProcessHandle.of(peer.pid()).orElse(null);
        } else if (needsPidNamespace) {
            throw new UnavailableException("the peer is in another PID namespace; let the containers share one");
        }
    }

    @Override
    public Runnable pull(RunPairs runs, byte[] peerKey, Puller.Registration registration, Completion completion) {
        SharedMemory destination = (SharedMemory) registration;
        Source source;
        Pull pull;
        try {
            synchronized (this) {
                source = sourceOf(peerKey, destination);
                source.retain();
                pull = new Pull(runs, destination.device, completion, ended -> {
                    pulls.remove(ended);
                    source.release();
                });
                pulls.add(pull);
            }
        } catch (IOException e) {
            completion.failed(String.valueOf(e.getMessage()));
            completion.stopped();
            return () -> {};
        }
        var _ = source.memory.whenComplete(pull::start);
        return pull::cancel;
    }

    @Override
    public void forget(byte[] peerKey) {
        try {
            long id = IpcKey.idOf(peerKey);
            drop(route -> route.sourceId() == id);
        } catch (ProtocolException neverMapped) {
            // Such a key has no mapping to drop.
        }
    }

    @SuppressWarnings("ReferenceEquality")
    void forget(SharedMemory destination) {
        drop(route -> route.destination() == destination);
    }

    @Override
    public boolean stopsReaders() {
        return false;
    }

    @Override
    public void close(Runnable readersStopped) {
        synchronized (this) {
            closed = true;
        }
        pulls.forEach(Pull::cancel);
        drop(_ -> true);
        onClose.accept(this);
        ProcessHandle reader = peerProcess;
        if (exits != null && reader != null) {
            exits.add(reader, readersStopped);
        }
    }

    private Source sourceOf(byte[] peerKey, SharedMemory destination) throws IOException {
        if (closed) {
            throw new IOException("the session is closed");
        }
        Route route = new Route(IpcKey.idOf(peerKey), destination);
        Source source = sources.get(route);
        if (source == null || source.memory.isCompletedExceptionally()) {
            source = new Source(peerKey, destination.device, inThisProcess, mapper);
            sources.put(route, source);
            if (sources.size() > MAX_SOURCES) {
                sources.pollFirstEntry().getValue().release();
            }
        }
        return source;
    }

    private synchronized void drop(Predicate<Route> which) {
        for (Route route : sources.keySet().stream().filter(which).toList()) {
            Objects.requireNonNull(sources.remove(route)).release();
        }
    }
}
