package io.kvbridge.transport.local;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.bindings.threads.Task;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.ExitWatch;
import io.kvbridge.spi.ProcessIdentity;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.RunPairs;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * One end of reads between two processes of this host. The source cannot stop the reader, but sees it exit.
 */
abstract class LocalSession implements Puller.Session {
    private final ProcessIdentity identity;
    private final ExitWatch exits;
    private final boolean reads;
    private volatile int peerPid;

    /** The reader's process, at the source's end. */
    private volatile ExitWatch.@Nullable Watched reader;

    LocalSession(ProcessIdentity identity, ExitWatch exits, boolean reads) {
        this.identity = identity;
        this.exits = exits;
        this.reads = reads;
    }

    /** Throws unless this process may read from that one. */
    abstract void requirePermission(long pid) throws IOException;

    /** Starts a read, and returns what cancels it. If it throws, nothing has started. */
    abstract Runnable start(RunPairs runs, byte[] peerKey, Completion completion) throws IOException;

    /** Known once the session is connected. */
    final int peerPid() {
        return peerPid;
    }

    @Override
    public final byte[] address() {
        return identity.encode();
    }

    @Override
    public final void connect(byte[] peerAddress) throws IOException {
        long pid = SameHost.pidOf(identity, peerAddress);
        if (reads) {
            requirePermission(pid);
        } else {
            reader = exits.watch(pid);
            if (reader == null) {
                throw new UnavailableException("the peer's process " + pid + " is not visible in /proc");
            }
        }
        peerPid = (int) pid;
    }

    @Override
    public final Runnable pull(RunPairs runs, byte[] peerKey, Puller.Registration destination, Completion completion) {
        try {
            return start(runs, peerKey, completion);
        } catch (IOException | OutOfMemoryError e) {
            completion.failed(Shortage.describe(e));
            completion.stopped();
            return Task.NOTHING;
        }
    }

    @Override
    public final boolean stopsReaders() {
        return false;
    }

    /** The core has cancelled this session's pulls, and a batch that is under way ends by itself. */
    @Override
    public void close(Runnable readersStopped) {
        ExitWatch.Watched watched = reader;
        if (watched != null) {
            watched.whenExited(readersStopped);
        }
    }
}
