package io.kvbridge;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Why an operation failed. Compare with {@code ==}, and expect later versions to add more. */
public final class Reason {
    private static final Map<String, Reason> BY_NAME = new HashMap<>();

    /** It succeeded. */
    public static final Reason NONE = define("NONE");
    /** This side cancelled it. */
    public static final Reason CANCELLED = define("CANCELLED");
    /** This side's deadline passed. */
    public static final Reason TIMED_OUT = define("TIMED_OUT");
    /** This side's bridge closed, or its pool retired. */
    public static final Reason CLOSED = define("CLOSED");
    /** A gate failed, on either side. */
    public static final Reason GATE_FAILED = define("GATE_FAILED");
    /** A GPU, or access to host memory, failed on either side. */
    public static final Reason DEVICE_FAILED = define("DEVICE_FAILED");
    /** The peer cancelled, closed, retired the pool, or finished a write grant with no copy. */
    public static final Reason PEER_CANCELLED = define("PEER_CANCELLED");
    /** The peer's deadline passed. */
    public static final Reason PEER_TIMED_OUT = define("PEER_TIMED_OUT");
    /** The connection broke, or the peer fell silent. */
    public static final Reason PEER_LOST = define("PEER_LOST");
    /** Nothing answered at the peer's address. */
    public static final Reason UNREACHABLE = define("UNREACHABLE");
    /** The two sides' secrets differ, a TLS certificate was refused, or only one side has a secret or TLS. */
    public static final Reason UNAUTHENTICATED = define("UNAUTHENTICATED");
    /** The peer speaks another protocol, or another version of it. */
    public static final Reason INCOMPATIBLE = define("INCOMPATIBLE");
    /** The ticket's grant has ended, is used up, or belongs to an owner that has since restarted. */
    public static final Reason STALE_TICKET = define("STALE_TICKET");
    /** The layout tags differ. */
    public static final Reason LAYOUT_MISMATCH = define("LAYOUT_MISMATCH");
    /** Another operation has, or may still touch, the same bytes: those of a write grant, or a request's slots. */
    public static final Reason CONFLICT = define("CONFLICT");
    /** A limit on pinned blocks, transfers, copies or peers is reached; try again later. */
    public static final Reason BUSY = define("BUSY");
    /** No allowed path is available between the two sides. */
    public static final Reason NO_PATH = define("NO_PATH");
    /** The path broke, and the retries are used up. */
    public static final Reason PATH_FAILED = define("PATH_FAILED");
    /** The peer refused for a cause that the detail names, such as a position outside the grant. */
    public static final Reason REFUSED = define("REFUSED");

    /** A store does not have an entry that was asked for. */
    public static final Reason MISSED = define("MISSED");

    private final String name;

    private Reason(String name) {
        this.name = name;
    }

    private static Reason define(String name) {
        Reason reason = new Reason(name);
        BY_NAME.put(name, reason);
        return reason;
    }

    /** The reason with this name; empty if this version does not know it. */
    public static Optional<Reason> named(String name) {
        return Optional.ofNullable(BY_NAME.get(name));
    }

    /** The constant's name, which never changes. */
    public String name() {
        return name;
    }

    @Override
    public String toString() {
        return name;
    }
}
