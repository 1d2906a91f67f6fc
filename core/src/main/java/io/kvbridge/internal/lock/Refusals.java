package io.kvbridge.internal.lock;

import io.kvbridge.ConflictException;

/**
 * The exceptions by which a caller's step says that it has changed nothing. Any other exception from a step may
 * have torn the bridge's state, and stops it.
 */
public final class Refusals {
    private Refusals() {}

    /** Refuses a call that does not fit the state of the bridge or of one of its objects. */
    public static IllegalStateException wrongState(String message) {
        return new WrongState(message);
    }

    public static IllegalArgumentException wrongArgument(String message) {
        return new WrongArgument(message);
    }

    static boolean include(Throwable thrown) {
        return thrown instanceof WrongState || thrown instanceof WrongArgument || thrown instanceof ConflictException;
    }

    private static final class WrongState extends IllegalStateException {
        private static final long serialVersionUID = 1;

        WrongState(String message) {
            super(message);
        }
    }

    private static final class WrongArgument extends IllegalArgumentException {
        private static final long serialVersionUID = 1;

        WrongArgument(String message) {
            super(message);
        }
    }
}
