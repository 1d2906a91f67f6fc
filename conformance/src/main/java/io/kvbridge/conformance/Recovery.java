package io.kvbridge.conformance;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** What a bridge must do after a shortage: go on working, or stop for good and say so. */
final class Recovery {
    private Recovery() {}

    /** Checks that a bridge which refuses new operations also says that it has stopped. */
    static void checkSaysItStopped(Endpoint endpoint) {
        Violation.WRONG_OUTCOME.unless(
                !endpoint.bridge.healthy(), "the " + endpoint.role + " refuses new operations, but says it is healthy");
        awaitHook(endpoint);
    }

    /**
     * Closes a bridge that may have stopped, and says whether it had to keep memory. Then the hook must have run, and the
     * worker's resource counts get a new baseline.
     */
    static boolean close(Endpoint endpoint) {
        endpoint.close();
        if (endpoint.bridge.healthy()) {
            return false;
        }
        awaitHook(endpoint);
        if (endpoint.role == Role.DESTINATION) {
            endpoint.run.stoppedReader = endpoint.worker;
        }
        endpoint.worker.unhealthyBridges++;
        endpoint.worker.baselineOutdated = true;
        return true;
    }

    /**
     * Tries to start one more bridge, with a pool, during a shortage. It adds the bridge to a list, to be closed
     * later.
     */
    static boolean tryToStart(CaseRun run, Role role, List<Endpoint> started) {
        try {
            started.add(run.another(role));
            started.getLast().handle.allocate(1, 4096, 1);
            return true;
        } catch (RuntimeException _) {
            // A bridge or a pool that cannot be made must only leak nothing.
            return false;
        }
    }

    private static void awaitHook(Endpoint endpoint) {
        endpoint.run.eventually(
                "the unhealthy " + endpoint.role + " runs its onQuarantine hook",
                () -> endpoint.handle.hookCalls() > 0);
    }

    /** How many shortages of one kind there were, and what became of the bridges. */
    static final class Tally {
        private final Map<String, Integer> counts = new TreeMap<>();
        private int total;

        void add(String result) {
            counts.merge(result, 1, Integer::sum);
            total++;
        }

        int total() {
            return total;
        }

        @Override
        public String toString() {
            return total + " " + counts;
        }
    }
}
