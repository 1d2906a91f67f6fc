package io.kvbridge.gpu.qualify;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.Libc;
import io.kvbridge.gpu.device.GpuDevice;
import io.kvbridge.gpu.device.GpuProvider;
import io.kvbridge.gpu.driver.Descriptors;
import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Undo;
import io.kvbridge.gpu.driver.WorkQueue;
import io.kvbridge.gpu.qualify.CopyCheck.Where;
import io.kvbridge.spi.Device;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What a GPU and its driver must do for kvbridge, checked with no second process. */
public final class DeviceChecks {

    private final GpuProvider provider;
    private final GpuDevice device;
    private final int bytes;
    private final int seeds;

    private interface Check {
        Optional<String> run(DeviceChecks checks) throws IOException;
    }

    private DeviceChecks(GpuProvider provider, GpuDevice device) {
        this.provider = provider;
        this.device = device;
        // On hardware, enough to fill every slot; a double moves its bytes with the CPU.
        bytes = device.simulated() ? 2 << 20 : 48 << 20;
        seeds = device.simulated() ? 4 : 24;
    }

    /** The checks' names, which never change. */
    public static List<String> names() {
        return List.copyOf(all().keySet());
    }

    /**
     * Runs one check.
     *
     * @return empty if it passed; otherwise why it does not apply to this machine
     * @throws UnavailableException if there is no such device
     * @throws IOException if it failed
     */
    public static Optional<String> run(String kind, int index, String name) throws IOException {
        Check check = all().get(name);
        if (check == null) {
            throw new IllegalArgumentException("there is no device check '" + name + "'; there are " + names());
        }
        GpuProvider provider = Devices.of(kind);
        try (GpuDevice device = provider.open(index)) {
            return check.run(new DeviceChecks(provider, device));
        }
    }

    private static Map<String, Check> all() {
        Map<String, Check> checks = new LinkedHashMap<>();
        checks.put("pointer-classes", DeviceChecks::pointerClasses);
        checks.put("pinned-to-device", each -> each.copies(Where.PINNED, each.device, Where.DEVICE));
        checks.put("device-to-pinned", each -> each.copies(Where.DEVICE, each.device, Where.PINNED));
        checks.put("pageable-to-device", each -> each.copies(Where.PAGEABLE, each.device, Where.DEVICE));
        checks.put("device-to-pageable", each -> each.copies(Where.DEVICE, each.device, Where.PAGEABLE));
        checks.put("device-to-device", each -> each.copies(Where.DEVICE, each.device, Where.DEVICE));
        checks.put("across-devices", DeviceChecks::acrossDevices);
        checks.put("stream-gate", each -> each.gate(false));
        checks.put("event-gate", each -> each.gate(true));
        checks.put("dma-buf", DeviceChecks::dmaBuf);
        return checks;
    }

    private Optional<String> pointerClasses() throws IOException {
        long freed;
        try (Device.Allocation own = device.allocate(bytes);
                Device.Allocation pinned = device.allocatePinned(bytes);
                Arena arena = Arena.ofConfined()) {
            freed = own.address();
            try {
                device.checkOwns(own.address(), bytes);
                device.checkOwns(own.address() + 4097, bytes - 4097);
            } catch (IllegalArgumentException e) {
                throw new IOException("the device's own memory was refused: " + e.getMessage(), e);
            }
            expectRefusal("a range past its allocation", own.address() + 4097, bytes);
            expectRefusal("pinned memory", pinned.address(), 1);
            expectRefusal("host memory", arena.allocate(64).address(), 64);
            expectRefusal("a null pointer", 0, 1);
        }
        // Intel's driver keeps freed memory for reuse, and until then answers for it as if it were allocated.
        if (device.kind().equals("cuda")) {
            expectRefusal("freed memory", freed, 1);
        }
        return Optional.empty();
    }

    private Optional<String> copies(Where from, GpuDevice destination, Where to) throws IOException {
        try (CopyCheck check = new CopyCheck(device, from, destination, to, bytes)) {
            for (int seed = 0; seed < seeds; seed++) {
                check.run(seed);
            }
        }
        return Optional.empty();
    }

    private Optional<String> acrossDevices() throws IOException {
        if (provider.count() == 1) {
            return Optional.of("the driver sees one device");
        }
        try (GpuDevice other = provider.open((device.index() + 1) % provider.count());
                Device.Allocation theirs = other.allocate(bytes)) {
            expectRefusal("another device's memory", theirs.address(), 1);
            return copies(Where.DEVICE, other, Where.DEVICE);
        }
    }

    /** Plays an engine whose stream is busy for a while and then writes a word, which must be there when the gate opens. */
    private Optional<String> gate(boolean onEvent) throws IOException {
        try (Device.Allocation memory = device.allocate(bytes);
                Device.Allocation pinned = device.allocatePinned(bytes + Long.BYTES);
                Undo undo = new Undo()) {
            MemorySegment host = Devices.segment(pinned);
            host.set(ValueLayout.JAVA_LONG, 0, -1);
            host.set(ValueLayout.JAVA_LONG, bytes, 0);
            WorkQueue stream = device.calls().call(Driver::newQueue);
            undo.add(() -> device.calls().run(_ -> stream.close()));
            device.calls().run(_ -> {
                for (int i = 0; i < 64; i++) {
                    stream.copy(pinned.address(), memory.address(), bytes);
                }
                stream.copy(memory.address(), pinned.address() + bytes, Long.BYTES);
            });
            Proof opened = new Proof();
            if (onEvent) {
                Driver.Event event = device.calls().call(driver -> driver.afterStream(stream.handle()));
                undo.add(() -> device.calls().run(_ -> event.close()));
                device.afterEvent(event.handle(), opened);
            } else {
                device.afterStream(stream.handle(), opened);
            }
            opened.await();
            boolean written = host.get(ValueLayout.JAVA_LONG, bytes) == -1;
            device.calls().run(_ -> Proof.ofQueue(stream));
            if (!written) {
                throw new IOException("the gate opened before the stream's work was done");
            }
        }
        return Optional.empty();
    }

    private Optional<String> dmaBuf() throws IOException {
        try (Device.Allocation memory = device.allocate(bytes)) {
            long start = 65536 + 100;
            device.prepareForRdma(memory.address() + start, bytes - start);
            Proof flushed = new Proof();
            device.flushRdmaWrites(flushed);
            flushed.await();
            Device.DmaBuf exported;
            try {
                exported = device.exportDmaBuf(memory.address() + start, bytes - start);
            } catch (UnavailableException e) {
                return Optional.of(String.valueOf(e.getMessage()));
            }
            long size = Descriptors.bytes(exported.descriptor());
            Libc.close(exported.descriptor());
            if (exported.offset() % 4096 != start % 4096 || size < exported.offset() + bytes - start) {
                throw new IOException(
                        "a dma-buf of " + size + " bytes does not hold the range at " + exported.offset());
            }
        }
        return Optional.empty();
    }

    private void expectRefusal(String what, long address, long length) throws IOException {
        try {
            device.checkOwns(address, length);
        } catch (IllegalArgumentException refused) {
            return;
        }
        throw new IOException(what + " was taken for the device's own");
    }
}
