package io.kvbridge.conformance;

import java.time.Duration;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** What the suite runs on: a path between a source and a destination. Immutable: each method returns a copy. */
public final class Subject {
    /** A side that a {@link PeerHost} on another node runs. */
    record Peer(Role role, String address, String secret) {
        @Override
        public String toString() {
            return address;
        }
    }

    final String path;
    Side source = Side.host();
    Side destination = Side.host();
    String expectedPath = "";
    double sizeScale = 1;
    double patience = 1;

    @Nullable
    Peer peer;

    private Subject(String path) {
        this.path = path;
    }

    /** A transport ({@code tcp}) or one of its paths ({@code local/ring}), between host memory on this machine. */
    public static Subject of(String path) {
        return new Subject(path);
    }

    /** Replaces the side that the bytes come from, with all that was set on it. */
    public Subject source(Side side) {
        return with(copy -> copy.source = side);
    }

    /** Replaces the side that the bytes go to, with all that was set on it. */
    public Subject destination(Side side) {
        return with(copy -> copy.destination = side);
    }

    /** Puts both sides on one GPU. */
    public Subject gpu(String kind, int index) {
        return both(side -> side.on(kind, index));
    }

    /** {@link Side#option}, on both sides. */
    public Subject option(String name, String value) {
        return both(side -> side.option(name, value));
    }

    public Subject environment(String name, String value) {
        return environment(Map.of(name, value));
    }

    public Subject environment(Map<String, String> variables) {
        return both(side -> side.environment(variables));
    }

    public Subject jvmFlags(String... flags) {
        return both(side -> side.jvmFlags(flags));
    }

    /** Fails a case unless the path of each whole handoff in it contains this text, such as {@code staged}. */
    public Subject expectPath(String text) {
        return with(copy -> copy.expectedPath = text);
    }

    /** Scales the 16 MiB that a case moves, and the rounds of a case that has many, by 1/16 to 64. */
    public Subject sizeScale(double scale) {
        if (!(scale >= 1.0 / 16 && scale <= 64)) {
            throw new IllegalArgumentException("the size scale is " + scale + ", but must be from 0.0625 to 64");
        }
        return with(copy -> copy.sizeScale = scale);
    }

    /** Scales the minute that the suite waits for anything, and the deadlines that it lets pass, by 0.01 to 1000. */
    public Subject patience(double scale) {
        if (!(scale >= 0.01 && scale <= 1000)) {
            throw new IllegalArgumentException("the patience is " + scale + ", but must be from 0.01 to 1000");
        }
        return with(copy -> copy.patience = scale);
    }

    /**
     * Runs the destination on the node whose {@link PeerHost} answers at this address. Only the path and the device are
     * chosen from here: that node sets its own options, environment and flags.
     */
    public Subject peer(String address, String secret) {
        return with(copy -> copy.peer = new Peer(Role.DESTINATION, address, secret));
    }

    /** The same two sides, with the bytes going the other way. */
    public Subject reversed() {
        return with(copy -> {
            copy.source = destination;
            copy.destination = source;
            copy.peer = peer == null ? null : new Peer(peer.role().other(), peer.address(), peer.secret());
        });
    }

    Side side(Role role) {
        return role == Role.SOURCE ? source : destination;
    }

    /** A time, scaled by the patience. */
    Duration scaled(Duration time) {
        return Duration.ofNanos((long) (time.toNanos() * patience));
    }

    Duration waitLimit() {
        return scaled(Duration.ofMinutes(1));
    }

    private Subject both(UnaryOperator<Side> change) {
        return source(change.apply(source)).destination(change.apply(destination));
    }

    private Subject with(Consumer<Subject> change) {
        Subject copy = new Subject(path);
        copy.source = source;
        copy.destination = destination;
        copy.expectedPath = expectedPath;
        copy.sizeScale = sizeScale;
        copy.patience = patience;
        copy.peer = peer;
        change.accept(copy);
        return copy;
    }

    @Override
    public String toString() {
        return path + " from " + source + " to " + destination + (peer == null ? "" : " with " + peer);
    }
}
