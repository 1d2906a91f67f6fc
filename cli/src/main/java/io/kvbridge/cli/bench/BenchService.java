package io.kvbridge.cli.bench;

import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Options;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.console.Seconds;
import io.kvbridge.cli.memory.LocalBridge;
import io.kvbridge.cli.peer.RunningJob;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** The server's side of {@code bench}: it owns the grant on its whole pool. */
final class BenchService implements RunningJob {
    /** Ends the last grant, and gives the ticket of a fresh one. */
    static final String GRANT = "grant";

    static final String WIPE = "wipe";
    static final String WRONG_BYTES = "wrong-bytes";
    static final String COMPILE_MILLIS = "compile-millis";

    /** A grant lasts as long as its session: through the longest run, with its warm-up and its last copy. */
    static final Duration LIFETIME = Seconds.LONGEST.multipliedBy(4);

    private final Bridge bridge;
    private final boolean writes;
    private final BenchPool pool;
    private @Nullable Grant grant;

    BenchService(LocalBridge node, BenchJob job) {
        bridge = node.bridge();
        writes = job.writes();
        pool = new BenchPool(node, job, !writes);
    }

    /** The time that this process's JIT has worked so far. */
    static long compileMillis() {
        var compiler = ManagementFactory.getCompilationMXBean();
        return compiler == null ? 0 : compiler.getTotalCompilationTime();
    }

    @Override
    public Object answer(String verb, Body body) {
        if (verb.equals(COMPILE_MILLIS)) {
            return compileMillis();
        }
        if (grant != null) {
            grant.cancel();
            grant.await();
        }
        return switch (verb) {
            case GRANT -> {
                Options options = Options.within(LIFETIME);
                grant = writes ? bridge.grantWrite(options, pool.view()) : bridge.grantRead(options, pool.view());
                yield grant.ticket().encode();
            }
            case WIPE -> {
                pool.wipe();
                yield true;
            }
            case WRONG_BYTES -> pool.wrongBytes(body.as(Long.class));
            default -> throw Failure.failed("bench has no such message");
        };
    }

    @Override
    public CompletionStage<?> retire() {
        return pool.retire().settled();
    }
}
