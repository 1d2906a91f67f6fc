package io.kvbridge.gpu.ipc;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.bindings.threads.Task;
import io.kvbridge.bindings.threads.TaskThread;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.ExitWatch;
import io.kvbridge.spi.ProcessIdentity;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.RunPairs;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiConsumer;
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
    private final TaskThread mapper;
    private final @Nullable ExitWatch exits;
    private final Consumer<IpcSession> onClose;
    private final Set<IpcRead> reads = new HashSet<>();
    private final LinkedHashMap<MappingKey, PeerMapping> sources = new LinkedHashMap<>(16, 0.75f, true);
    private volatile boolean inThisProcess;
    private volatile ExitWatch.@Nullable Watched reader;
    private boolean closed;

    /** A mapping belongs to the destination's device, so it lasts no longer than the destination's pool. */
    private record MappingKey(long sourceId, SharedMemory destination) {}

    /** {@code exits} is null at the end that reads. */
    IpcSession(
            ProcessIdentity self,
            boolean needsPidNamespace,
            TaskThread mapper,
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
    public void connect(byte[] peerAddress) throws IOException {
        ProcessIdentity peer = ProcessIdentity.decode(peerAddress);
        if (!peer.host().equals(self.host())) {
            throw new UnavailableException("the peer is on another host");
        }
        inThisProcess = peer.equals(self);
        if (peer.pidNamespace().equals(self.pidNamespace())) {
            reader = inThisProcess || exits == null ? null : exits.watch(peer.pid());
        } else if (needsPidNamespace) {
            throw new UnavailableException("the peer is in another PID namespace; let the containers share one");
        }
    }

    @Override
    public Runnable pull(RunPairs runs, byte[] peerKey, Puller.Registration registration, Completion completion) {
        IpcRead read;
        try {
            read = add(runs, peerKey, (SharedMemory) registration, completion);
        } catch (IOException | OutOfMemoryError e) {
            completion.failed(Shortage.describe(e));
            completion.stopped();
            return Task.NOTHING;
        }
        read.source.whenDecided(read.start);
        return read.cancel;
    }

    @Override
    public void forget(byte[] peerKey) {
        try {
            long id = IpcKey.idOf(peerKey);
            drop(key -> key.sourceId() == id);
        } catch (ProtocolException neverMapped) {
            // Such a key has no mapping to drop.
        }
    }

    @SuppressWarnings("ReferenceEquality")
    void forget(SharedMemory destination) {
        drop(key -> key.destination() == destination);
    }

    @Override
    public boolean stopsReaders() {
        return false;
    }

    @Override
    public void close(Runnable readersStopped) {
        List<IpcRead> unstopped;
        synchronized (this) {
            closed = true;
            unstopped = List.copyOf(reads);
        }
        unstopped.forEach(IpcRead::cancel);
        drop(_ -> true);
        onClose.accept(this);
        ExitWatch.Watched watched = reader;
        if (watched != null) {
            watched.whenExited(readersStopped);
        }
    }

    private synchronized IpcRead add(RunPairs runs, byte[] peerKey, SharedMemory destination, Completion completion)
            throws IOException {
        IpcRead read = new IpcRead(runs, sourceOf(peerKey, destination), destination.device, completion, this::remove);
        Shortage.add(reads, read);
        read.source.retain();
        return read;
    }

    private synchronized void remove(IpcRead read) {
        reads.remove(read);
    }

    private PeerMapping sourceOf(byte[] peerKey, SharedMemory destination) throws IOException {
        if (closed) {
            throw new IOException("the session is closed");
        }
        MappingKey key = new MappingKey(IpcKey.idOf(peerKey), destination);
        PeerMapping source = sources.get(key);
        if (source != null && source.failed()) {
            sources.remove(key);
            source.release();
            source = null;
        }
        if (source == null) {
            BiConsumer<MappingKey, PeerMapping> remember = sources::put;
            source = new PeerMapping(peerKey, destination.device, inThisProcess, mapper);
            Shortage.outlast(key, source, remember);
            if (sources.size() > MAX_SOURCES) {
                sources.pollFirstEntry().getValue().release();
            }
        }
        return source;
    }

    private synchronized void drop(Predicate<MappingKey> which) {
        for (MappingKey key : sources.keySet().stream().filter(which).toList()) {
            Objects.requireNonNull(sources.remove(key)).release();
        }
    }
}
