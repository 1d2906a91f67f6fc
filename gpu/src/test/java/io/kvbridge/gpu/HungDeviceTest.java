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
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class HungDeviceTest extends WithBridges {
    private static final int PROMPT = 1;
    private static final int NEXT_PROMPT = 2;
    private static final String LATE_WRITE = "the copy wrote to blocks that had come back";
    private static final String EARLY_RELEASE = "the blocks came back while the copy was stalled";

    /** The ways on which a stalled copy uses the blocks: as its source on the last, and otherwise as its destination. */
    enum Way {
        IPC,
        WITHIN_A_BRIDGE,
        STAGED_IN,
        STAGED_OUT
    }

    @ParameterizedTest
    @EnumSource
    void aStalledCopyKeepsItsBlocksHeldAndIsQuarantinedUntilItsEventFires(Way way) {
        assertHeldWhileStalled(way, false);
        await("the containment hook", () -> !contained.isEmpty());
        await("the bridge to recover", reader::healthy);
    }

    /** The negative control. */
    @ParameterizedTest
    @EnumSource
    void theSameStepsFailIfTheBlocksAreReleasedBeforeTheCopyHasStopped(Way way) {
        String failure = assertThrows(AssertionError.class, () -> assertHeldWhileStalled(way, true))
                .getMessage();
        assertTrue(failure.startsWith(way == Way.STAGED_OUT ? EARLY_RELEASE : LATE_WRITE), failure);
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
    private void assertHeldWhileStalled(Way way, boolean eventsFireEarly) {
        Pool pool = onGpu(reader, 0);
        Lease slots = all(pool);
        pathOfSuccess(start(way, slots));

        driver.set("stalled", 1);
        long before = driver.get("commands");
        Operation copy = start(way, slots);
        int commands = way == Way.STAGED_IN || way == Way.STAGED_OUT ? 3 : 2;
        await("the window to be queued", () -> driver.get("commands") - before >= commands);
        copy.cancel();
        slots.close();
        driver.set("early_events", eventsFireEarly ? 1 : 0);
        CompletableFuture<Void> reused =
                slots.released().thenRun(() -> fill(pool, NEXT_PROMPT)).toCompletableFuture();
        CompletableFuture<Outcome> quarantined = copy.quarantined().toCompletableFuture();
        await("a release or a quarantine", () -> reused.isDone() || (!eventsFireEarly && quarantined.isDone()));
        boolean held = !reused.isDone();
        if (held) {
            assertFalse(reader.healthy());
            assertEquals(BLOCKS, pool.heldBlocks());
            assertThrows(ConflictException.class, () -> pool.claim(0));
        }

        driver.set("stalled", 0);
        await("the device to finish", () -> driver.get("queued") == 0);
        reused.join();
        assertTrue(holds(pool, NEXT_PROMPT), LATE_WRITE);
        assertTrue(held, EARLY_RELEASE);
    }

    private Operation start(Way way, Lease slots) {
        Options options = Options.defaults().requirePath(way == Way.IPC ? ipc() : "tcp");
        return switch (way) {
            case IPC -> read(all(onGpu(owner, PROMPT)).view(), slots.view(), options);
            case WITHIN_A_BRIDGE ->
                reader.copy(Options.defaults(), all(onGpu(reader, PROMPT)).view(), slots.view());
            case STAGED_IN -> read(ownersHostBlocks(), slots.view(), options);
            case STAGED_OUT ->
                reader.write(
                        owner.grantWrite(Options.defaults(), ownersHostBlocks()).ticket(), options, slots.view());
        };
    }

    private View ownersHostBlocks() {
        return all(owner.allocate(PLANES, BLOCK_BYTES, BLOCKS)).view();
    }
}
