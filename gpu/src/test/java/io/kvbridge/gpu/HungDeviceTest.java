package io.kvbridge.gpu;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.ConflictException;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.QuarantinedException;
import io.kvbridge.Reason;
import io.kvbridge.View;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HungDeviceTest extends WithBridges {
    private static final int PROMPT = 1;
    private static final int NEXT_PROMPT = 2;

    @ParameterizedTest
    @ValueSource(strings = {"ipc", "tcp", "copy"})
    void aStalledCopyKeepsItsBlocksHeldAndIsQuarantinedUntilItsEventFires(String way) {
        assertFalse(lateWrite(way, false));
        await("the containment hook", () -> !contained.isEmpty());
        await("the bridge to recover", reader::healthy);
    }

    /** The negative control: the same steps catch a device whose blocks come back early. */
    @ParameterizedTest
    @ValueSource(strings = {"ipc", "tcp", "copy"})
    void blocksThatAreReleasedBeforeTheEventFiresGetALateWrite(String way) {
        assertTrue(lateWrite(way, true));
        driver.set("violations", 0);
    }

    @Test
    void aLostDeviceQuarantinesTheCopyAndThePoolIsNotFreed() {
        Pool pool = onGpu(reader, 0);
        Lease slots = all(pool);
        driver.set("stalled", 1);
        Operation copy =
                reader.copy(Options.defaults(), all(onGpu(reader, PROMPT)).view(), slots.view());
        await("the copy to be issued", () -> driver.get("queued") > 0);
        driver.set("lost", 1);
        assertSame(
                Reason.DEVICE_FAILED,
                copy.verdict().toCompletableFuture().join().reason());
        assertThrows(QuarantinedException.class, copy::await);
        assertThrows(QuarantinedException.class, () -> pool.retire().await());
        assertFalse(reader.healthy());

        driver.set("stalled", 0);
        driver.set("lost", 0);
        assertTrue(settled(pool.retire()).succeeded());
    }

    /** Cancels a stalled copy, and plays an engine that reuses the blocks the moment that it has them back. */
    private boolean lateWrite(String way, boolean eventsFireEarly) {
        Pool pool = onGpu(reader, 0);
        View from = switch (way) {
            case "ipc" -> all(onGpu(owner, PROMPT)).view();
            case "tcp" -> all(owner.allocate(PLANES, BLOCK_BYTES, BLOCKS)).view();
            default -> all(onGpu(reader, PROMPT)).view();
        };
        Options options = Options.defaults().requirePath(way.equals("ipc") ? ipc() : "tcp");
        Function<Lease, Operation> start = slots -> way.equals("copy")
                ? reader.copy(Options.defaults(), from, slots.view())
                : read(from, slots.view(), options);
        Lease slots = all(pool);
        pathOfSuccess(start.apply(slots));

        driver.set("stalled", 1);
        long before = driver.get("commands");
        Operation copy = start.apply(slots);
        await("the kernel to be queued", () -> driver.get("commands") - before >= (way.equals("tcp") ? 3 : 2));
        copy.cancel();
        slots.close();
        driver.set("early_events", eventsFireEarly ? 1 : 0);
        CompletableFuture<Void> reused =
                slots.released().thenRun(() -> fill(pool, NEXT_PROMPT)).toCompletableFuture();
        CompletableFuture<Outcome> quarantined = copy.quarantined().toCompletableFuture();
        await("a release or a quarantine", () -> reused.isDone() || (!eventsFireEarly && quarantined.isDone()));
        if (!reused.isDone()) {
            assertFalse(reader.healthy());
            assertEquals(BLOCKS, pool.heldBlocks());
            assertThrows(ConflictException.class, () -> pool.claim(0));
        }

        driver.set("stalled", 0);
        await("the device to finish", () -> driver.get("queued") == 0);
        reused.join();
        return !holds(pool, NEXT_PROMPT);
    }
}
