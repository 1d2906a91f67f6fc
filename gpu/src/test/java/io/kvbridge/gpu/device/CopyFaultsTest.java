package io.kvbridge.gpu.device;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.gpu.OnDouble;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CopyFaultsTest extends OnDouble {
    private static final int RUN_BYTES = 512;
    private static final int RUNS = 128;
    private static final int BYTES = RUN_BYTES * RUNS;

    private GpuDevice device;
    private Runs blocks;

    @BeforeEach
    void openDevice() throws IOException {
        device = open(0);
        blocks = scattered(device, allocate(device, 2 * BYTES), RUN_BYTES, RUNS);
    }

    @Test
    void aCancelledCopyHasNoProofWhileTheDeviceIsStalledAndWritesNothingAfterIt() {
        Heard copy = stalledUpload();
        copy.cancel.run();
        copy.awaitFailure();
        roundTrip(device);
        assertFalse(copy.stopped);

        driver.set("stalled", 0);
        copy.awaitProof();
        assertEquals(0, driver.get("queued"));
    }

    @Test
    void aCopyThatNeverReachedTheStalledDeviceStopsAtOnceWhenCancelled() {
        Heard hog = stalledUpload();
        Heard queued = copy(device, onHost(filled(BYTES, 2)), blocks);
        roundTrip(device);
        queued.cancel.run();
        queued.awaitProof();
        assertFalse(hog.stopped);
    }

    @Test
    void aLostDeviceFailsItsCopyButOnlyAnEventProvesThatItStopped() {
        Heard copy = stalledUpload();
        driver.set("lost", 1);
        assertTrue(copy.awaitFailure().contains(byVendor("CUDA_ERROR_LAUNCH_FAILED", "DEVICE_LOST")));
        driver.set("stalled", 0);
        await("the lost device to finish writing", () -> driver.get("queued") == 0);
        roundTrip(device);
        assertFalse(copy.stopped);

        driver.set("lost", 0);
        copy.awaitProof();
    }

    @Test
    void aCopyThatComesToALostDeviceFailsWithoutBeingIssued() {
        Runs other = scattered(device, blocks.planes().getFirst().address(), RUN_BYTES, 1);
        driver.set("stalled", 1);
        Heard first = copy(device, onHost(filled(RUN_BYTES, 1)), other);
        await("the first copy", () -> driver.get("queued") > 0);
        roundTrip(device);
        driver.set("lost", 1);
        first.awaitFailure();

        Heard late = copy(device, other, other);
        late.awaitProof();
        assertTrue(late.failure.startsWith("the device is failing"), late.failure);
    }

    @ParameterizedTest
    @CsvSource({
        "cuMemcpyAsync,zeCommandListAppendMemoryCopy,1,1",
        "cuLaunchKernel,zeCommandListAppendLaunchKernel,0,1",
        "cuEventRecord,zeCommandListAppendBarrier,2,3",
        "cuEventQuery,zeEventQueryStatus,0,2"
    })
    void anErrorInMidWindowIsNoProof(String cuda, String levelZero, int passes, int failures) {
        // Each slot's event has fired once, so that a stale one would read as done.
        assertHolds(device, blocks, 0);
        driver.set("stalled", 1);
        driver.fail(byVendor(cuda, levelZero), passes, failures);
        Heard copy = copy(device, onHost(filled(BYTES, 1)), blocks);
        assertTrue(copy.awaitFailure().contains(byVendor(cuda, levelZero)), copy.failure);
        roundTrip(device);
        assertFalse(copy.stopped);

        driver.set("stalled", 0);
        copy.awaitProof();
        copy(device, onHost(filled(BYTES, 7)), blocks).awaitSuccess();
        assertHolds(device, blocks, 7);
    }

    @Test
    void aWindowWhoseMarkFailedIsNotProvenByTheMarkBeforeIt() {
        assertHolds(device, blocks, 0);
        driver.set("stalled", 1);
        driver.fail(byVendor("cuEventRecord", "zeCommandListAppendBarrier"), 0, 2);
        Heard copy = copy(
                device,
                onHost(filled(16, 1)),
                scattered(device, blocks.planes().getFirst().address(), 16, 1));
        copy.awaitFailure();
        roundTrip(device);
        assertFalse(copy.stopped);
    }

    @Test
    void aFailedDownloadLeavesPageableMemoryAlone() {
        MemorySegment host = filled(BYTES, 9);
        driver.set("stalled", 1);
        Heard copy = copy(device, blocks, onHost(host));
        await("the copy to be issued", () -> driver.get("queued") > 0);
        copy.cancel.run();
        copy.awaitFailure();
        driver.set("stalled", 0);
        copy.awaitProof();
        assertEquals(-1, host.mismatch(filled(BYTES, 9)));
    }

    @Test
    void hostMemoryThatIsGoneFailsTheCopyAndNotTheDevice() {
        Runs gone;
        try (Arena arena = Arena.ofShared()) {
            gone = onHost(arena.allocate(BYTES));
        }
        for (Heard copy : List.of(copy(device, gone, blocks), copy(device, blocks, gone))) {
            copy.awaitProof();
            assertTrue(copy.failure.startsWith("host memory could not be"), copy.failure);
        }
        assertHolds(device, blocks, 0);
    }

    @Test
    void closingAHungDeviceReturnsAndFreesNothingThatItsWorkUses() {
        Heard copy = stalledUpload();
        roundTrip(device);
        long live = driver.get("live");
        device.close();
        assertEquals(live, driver.get("live"));
        assertEquals(DeviceThread.CLOSED, copy(device, blocks, blocks).awaitFailure());

        driver.set("stalled", 0);
        copy.awaitSuccess();
    }

    @Test
    void twoGpusThatRelayToEachOtherAtOnceBothFinish() throws IOException {
        driver.set("no_peer_access", 1);
        GpuDevice other = open(1);
        Runs theirs = scattered(other, allocate(other, 2 * BYTES), RUN_BYTES, RUNS);
        Runs ourCopy = scattered(device, allocate(device, 2 * BYTES), RUN_BYTES, RUNS);
        Runs theirCopy = scattered(other, allocate(other, 2 * BYTES), RUN_BYTES, RUNS);
        copy(device, onHost(filled(BYTES, 1)), blocks).awaitSuccess();
        copy(other, onHost(filled(BYTES, 2)), theirs).awaitSuccess();

        List.of(copy(device, blocks, theirCopy), copy(device, theirs, ourCopy)).forEach(Heard::awaitSuccess);
        assertHolds(other, theirCopy, 1);
        assertHolds(device, ourCopy, 2);
    }

    @Test
    void aCancelledRelayWaitsForTheOtherGpu() throws IOException {
        driver.set("no_peer_access", 1);
        GpuDevice other = open(1);
        Runs theirs = scattered(other, allocate(other, 2 * BYTES), RUN_BYTES, RUNS);
        driver.set("stalled", 1);
        Heard copy = copy(device, theirs, blocks);
        await("the first leg", () -> driver.get("queued") > 0);
        copy.cancel.run();
        copy.awaitFailure();
        roundTrip(device);
        assertFalse(copy.stopped);
        driver.set("stalled", 0);
        copy.awaitProof();
    }

    @Test
    void thousandsOfShortRunsTakeThreeCommandsForEachWindow() throws IOException {
        try (GpuDevice fullSize = provider().open(0)) {
            Runs many = scattered(fullSize, allocate(device, 2 << 20), 64, 4 * 4096);
            long before = driver.get("commands");
            copy(fullSize, onHost(filled(many.bytes(), 3)), many).awaitSuccess();
            assertEquals(4 * 3, driver.get("commands") - before);
        }
    }

    /** Returns once every slot has a window that the device is not running. */
    private Heard stalledUpload() {
        driver.set("stalled", 1);
        long before = driver.get("commands");
        Heard copy = copy(device, onHost(filled(BYTES, 1)), blocks);
        await("the slots to fill", () -> driver.get("commands") - before == 3L * TINY.slots());
        return copy;
    }
}
