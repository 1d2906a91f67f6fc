package io.kvbridge.gpu.device;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.gpu.OnDouble;
import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.WorkQueue;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GatesTest extends OnDouble {
    private GpuDevice device;
    private WorkQueue engine;
    private long memory;

    @BeforeEach
    void queueTheEnginesWorkOnAStalledDevice() throws IOException {
        device = open(0);
        memory = allocate(device, 8192);
        engine = newQueue(device);
        driver.set("stalled", 1);
        device.calls().run(_ -> engine.copy(memory, memory + 4096, 4096));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aGateOpensOnlyOnceTheStreamsWorkIsDone(boolean fromVirtualThread) throws InterruptedException {
        Heard gate = new Heard();
        (fromVirtualThread ? Thread.ofVirtual() : Thread.ofPlatform())
                .start(() -> device.afterStream(engine.handle(), gate))
                .join();
        roundTrip(device);
        assertFalse(gate.stopped);
        driver.set("stalled", 0);
        gate.awaitSuccess();
    }

    @Test
    void aGateOnAnEventWaitsForIt() throws IOException {
        Driver.Event event = device.calls().call(calls -> calls.afterStream(engine.handle()));
        Heard gate = new Heard();
        device.afterEvent(event.handle(), gate);
        if (cuda()) {
            // On CUDA the engine need not keep its event.
            device.calls().run(_ -> event.close());
        }
        roundTrip(device);
        assertFalse(gate.stopped);
        driver.set("stalled", 0);
        gate.awaitSuccess();
    }

    @Test
    void moreGatesThanOnePoolOfEventsHoldsAllOpen() {
        List<Heard> gates = Stream.generate(Heard::new).limit(600).toList();
        gates.forEach(gate -> device.afterStream(engine.handle(), gate));
        assertTrue(gates.stream().noneMatch(gate -> gate.stopped));
        driver.set("stalled", 0);
        gates.forEach(Heard::awaitSuccess);
    }

    @Test
    void aGateOnALostDeviceFailsAndHasNoProofUntilItsEventFires() {
        Heard gate = new Heard();
        device.afterStream(engine.handle(), gate);
        driver.set("lost", 1);
        gate.awaitFailure();
        roundTrip(device);
        assertFalse(gate.stopped);
        driver.set("lost", 0);
        driver.set("stalled", 0);
        gate.awaitProof();
    }

    @Test
    void aGateThatCouldNotBeRecordedNeverOpens() {
        driver.fail(byVendor("cuEventRecord", "zeCommandListAppendBarrier"), 0, 1);
        Heard gate = new Heard();
        device.afterStream(engine.handle(), gate);
        gate.awaitFailure();
        roundTrip(device);
        assertFalse(gate.stopped);
    }

    @Test
    void aStreamThatCannotBeMarkedIsRefusedWithTheCause() throws InterruptedException {
        Heard gate = new Heard();
        if (cuda()) {
            Heard perThread = new Heard();
            Thread.startVirtualThread(() -> device.afterStream(2, perThread)).join();
            assertTrue(perThread.awaitFailure().contains("virtual thread"));
            driver.set("capturing", 1);
        }
        device.afterStream(0, gate);
        assertTrue(gate.awaitFailure().contains(byVendor("capturing a graph", "no default one")));
    }

    @Test
    void aCaptureGivesNoProofByAnEventOrBySynchronizing() throws IOException {
        if (!cuda()) {
            return;
        }
        Driver.Event event = device.calls().call(calls -> calls.afterStream(engine.handle()));
        driver.set("stalled", 0);
        driver.set("capturing", 1);
        Heard gate = new Heard();
        device.afterEvent(event.handle(), gate);
        device.calls().run(_ -> event.close());
        assertTrue(gate.awaitFailure().contains("capturing a graph"));
        Heard idle = new Heard();
        device.synchronize(idle);
        idle.awaitFailure();
        assertFalse(gate.stopped || idle.stopped);
    }

    @Test
    void synchronizingWaitsForTheEnginesWorkOrSaysThatItCannot() {
        Heard idle = new Heard();
        device.synchronize(idle);
        roundTrip(device);
        assertFalse(idle.stopped);
        driver.set("stalled", 0);
        if (cuda()) {
            idle.awaitSuccess();
        } else {
            assertTrue(idle.awaitFailure().contains("zeDeviceSynchronize"));
            assertFalse(idle.stopped);
        }
    }
}
