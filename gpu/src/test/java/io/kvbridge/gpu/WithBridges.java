package io.kvbridge.gpu;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Gpu;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Plane;
import io.kvbridge.Pool;
import io.kvbridge.Settings;
import io.kvbridge.View;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.BeforeEach;

/** Two bridges and an open GPU, all in this process, so that a test can stall the device under them. */
abstract class WithBridges extends OnDouble {
    static final int PLANES = 2;
    static final int BLOCKS = 8;
    static final int BLOCK_BYTES = 4096;

    final List<String> contained = new CopyOnWriteArrayList<>();
    Gpu gpu;
    Bridge owner;
    Bridge reader;

    @BeforeEach
    final void startBridges() throws IOException {
        gpu = Gpu.open(kind, 0);
        undo.add(gpu::close);
        owner = Bridge.start(Settings.defaults().listen("127.0.0.1:0"));
        undo.add(owner::close);
        reader = Bridge.start(
                Settings.defaults().drainTimeout(Duration.ofMillis(300)).onQuarantine(contained::add));
        undo.add(reader::close);
    }

    String ipc() {
        return "local/" + kind + "-ipc";
    }

    Pool onGpu(Bridge bridge, int value) {
        Pool pool = bridge.allocate(gpu, PLANES, BLOCK_BYTES, BLOCKS);
        fill(pool, value);
        return pool;
    }

    void fill(Pool pool, int value) {
        pool.planes().forEach(plane -> bytes(plane).fill((byte) value));
    }

    boolean holds(Pool pool, int value) {
        return pool.planes().stream().allMatch(plane -> bytes(plane).mismatch(filled(BLOCKS * BLOCK_BYTES, value)) < 0);
    }

    static Lease all(Pool pool) {
        return pool.claim(6, 1, 4, 7, 0, 3, 5, 2);
    }

    Operation read(View from, View to, Options options) {
        return reader.read(owner.grantRead(Options.defaults(), from).ticket(), options, to);
    }

    /** It waits through a quarantine, which a busy machine may cause with so short a drain timeout. */
    static Outcome settled(Operation operation) {
        return operation.settled().toCompletableFuture().join();
    }

    static String pathOfSuccess(Operation operation) {
        Outcome outcome = settled(operation);
        assertTrue(outcome.succeeded(), outcome.detail());
        return outcome.path();
    }

    private MemorySegment bytes(Plane plane) {
        return driver.bytes(plane.address(), BLOCKS * BLOCK_BYTES);
    }
}
