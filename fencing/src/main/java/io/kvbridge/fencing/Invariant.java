package io.kvbridge.fencing;

/**
 * Checks that stay on in production. One that fails means a bug, after which nothing that was recorded can be
 * trusted.
 */
public final class Invariant {
    private Invariant() {}

    /** Throws an {@link AssertionError}, which stops the bridge, unless the condition holds. */
    public static void check(boolean holds, String rule) {
        if (!holds) {
            throw new AssertionError("broken invariant: " + rule);
        }
    }
}
