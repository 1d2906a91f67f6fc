package io.kvbridge.transport.nixl.internal;

import java.util.concurrent.Callable;

/** Waits on a condition. The test's timeout bounds it. */
final class Eventually {
    private Eventually() {}

    static void holds(Callable<Boolean> condition) throws Exception {
        while (!condition.call()) {
            Thread.sleep(1);
        }
    }
}
