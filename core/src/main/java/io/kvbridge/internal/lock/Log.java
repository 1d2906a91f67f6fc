package io.kvbridge.internal.lock;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The core's logger. Code that holds the bridge's lock logs through {@link Monitor#log}. */
public final class Log {
    static final Logger LOGGER = LoggerFactory.getLogger("io.kvbridge.core");

    private Log() {}

    public static void warn(String message) {
        LOGGER.warn("{}", message);
    }

    /** Logs an error. It never throws, so that recovery from a shortage can use it. */
    public static void failure(String message, Throwable cause) {
        try {
            LOGGER.error(message, cause);
        } catch (Throwable noHeapToLogWith) {
            // The failure has its own consequences, which users do see: an outcome, or the containment hook.
        }
    }
}
