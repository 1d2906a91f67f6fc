package io.kvbridge.cli.peer;

import io.kvbridge.cli.memory.LocalBridge;
import io.kvbridge.conformance.ChildJvm;
import java.time.Duration;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** This process's bridge and its session with the other side, which may be a second process of its own. */
public final class PeerConnection implements AutoCloseable {
    private final LocalBridge node;
    private final Duration timeout;
    private final boolean simulated;
    private @Nullable Supplier<SecondProcess> starter;
    private @Nullable ChildJvm child;
    private @Nullable Peer peer;

    private PeerConnection(LocalBridge node, Duration timeout, boolean simulated) {
        this.node = node;
        this.timeout = timeout;
        this.simulated = simulated;
    }

    public static PeerConnection to(LocalBridge node, String address, Duration timeout, boolean simulated) {
        PeerConnection link = new PeerConnection(node, timeout, simulated);
        link.peer = Peer.connect(node.bridge(), address, timeout);
        return link;
    }

    public static PeerConnection toSecondProcess(
            LocalBridge node, Supplier<SecondProcess> starter, Duration timeout, boolean simulated) {
        PeerConnection link = new PeerConnection(node, timeout, simulated);
        link.starter = starter;
        link.restart();
        return link;
    }

    public LocalBridge node() {
        return node;
    }

    public Peer peer() {
        return Objects.requireNonNull(peer);
    }

    /** The second process. There is none with {@code --peer}, since a server that the user named must not be signalled. */
    public ChildJvm child() {
        return Objects.requireNonNull(child);
    }

    /** Whether this side's transport or device is a test double. */
    public boolean simulated() {
        return simulated;
    }

    /** Replaces the second process with a fresh one. */
    public void restart() {
        endPeer();
        SecondProcess second = Objects.requireNonNull(starter).get();
        child = second.child();
        try {
            peer = Peer.connect(node.bridge(), second.address(), timeout);
            peer.closeWithoutGoodbye();
        } catch (RuntimeException e) {
            second.child().kill();
            throw e;
        }
    }

    private void endPeer() {
        if (peer != null) {
            peer.close();
        }
        if (child != null) {
            child.kill();
        }
    }

    @Override
    public void close() {
        try {
            endPeer();
        } finally {
            node.close();
        }
    }
}
