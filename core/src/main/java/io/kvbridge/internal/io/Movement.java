package io.kvbridge.internal.io;

import java.io.IOException;

/** A system call or a copy, which must not hold up other threads. */
interface Movement {
    /** Returns the bytes moved. */
    long run() throws IOException;

    default long runWithout(Monitor monitor) throws IOException {
        monitor.pause();
        try {
            return run();
        } finally {
            monitor.resume();
        }
    }
}
