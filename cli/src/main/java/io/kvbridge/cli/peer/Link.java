package io.kvbridge.cli.peer;

import io.kvbridge.cli.memory.Node;
import io.kvbridge.conformance.ChildJvm;
import java.time.Duration;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** This process's bridge and its session with the other side, which may be a second process of its own. */
public final class Link implements AutoCloseable {
    private final Node node;
    private final Duration timeout;
    private final boolean simulated;
    private @Nullable Supplier<SecondProcess> starter;
    private @Nullable ChildJvm child;
    private @Nullable Peer peer;

    private Link(Node node, Duration timeout, boolean simulated) {
        this.node = node;
        this.timeout = timeout;
        this.simulated = simulated;
    }

    public static Link to(Node node, String address, Duration timeout, boolean simulated) {
        Link link = new Link(node, timeout, simulated);
        link.peer = Peer.connect(node.bridge(), address, timeout);
        return link;
    }

    public static Link toOwn(Node node, Supplier<SecondProcess> starter, Duration timeout, boolean simulated) {
        Link link = new Link(node, timeout, simulated);
        link.starter = starter;
        link.restart();
        return link;
    }

    public Node node() {
        return node;
    }

    public Peer peer() {
        return Objects.requireNonNull(peer);
    }

    /** The second process. A peer that the user named is never ours to signal. */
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
            peer.abandon();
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
