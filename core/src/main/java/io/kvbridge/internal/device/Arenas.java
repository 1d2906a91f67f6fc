package io.kvbridge.internal.device;

import io.kvbridge.internal.libc.Libc;
import io.kvbridge.internal.lock.Log;
import java.lang.foreign.Arena;

/** Closes the bridge's own arenas. */
public final class Arenas {
    private Arenas() {}

    /**
     * For memory that no copy uses any more. A second call does nothing. See {@link Libc#unscoped} for why it can
     * fail.
     */
    public static void close(Arena arena) {
        try {
            if (arena.scope().isAlive()) {
                arena.close();
            }
        } catch (IllegalStateException markedAsInUse) {
            Log.failure("The JDK counts some of the bridge's memory as in use, so it stays allocated", markedAsInUse);
        }
    }
}
