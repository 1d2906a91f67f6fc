package io.kvbridge.gpu.levelzero;

import static io.kvbridge.bindings.generated.ze.ze_h.*;
import static io.kvbridge.gpu.levelzero.LevelZero.check;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.Libc;
import io.kvbridge.bindings.NativeLibrary;
import io.kvbridge.bindings.generated.ze._ze_module_desc_t;
import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Extent;
import io.kvbridge.gpu.driver.Output;
import io.kvbridge.gpu.driver.Undo;
import io.kvbridge.gpu.driver.WorkQueue;
import io.kvbridge.spi.Device;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/** One device, through Level Zero. */
final class ZeDriver implements Driver {
    private static final Shortage.Step<ZeMemory, RuntimeException> LEAVE_EXCHANGE = DmaBufExchange::leave;
    // Without it, Intel's compiler may reach memory by 32-bit offsets.
    private static final String BUILD_FLAGS = "-ze-opt-greater-than-4GB-buffer-required";

    private final ZeDevice device;
    private final NativeLibrary library;
    private final ZeMemory memory;
    private final ZeHostMemory hostMemory;
    private final ZeEvents events;
    private final MemorySegment module;

    ZeDriver(ZeDevice device, NativeLibrary library) throws IOException {
        this.device = device;
        this.library = library;
        memory = new ZeMemory(device);
        hostMemory = new ZeHostMemory(device);
        events = new ZeEvents(device);
        module = buildModule(device);
    }

    /** Level Zero keeps nothing for each thread. */
    @Override
    public Scope enter() {
        return () -> {};
    }

    @Override
    public Map<String, String> identity() throws IOException {
        Map<String, String> identity = device.identity();
        List<String> warnings = new ArrayList<>();
        if (LevelZero.tookFaultHandler()) {
            warnings.add(LevelZero.TOOK_HANDLER);
        }
        if (!hostMemory.imports()) {
            warnings.add(ZeHostMemory.NO_IMPORTS + ", so RDMA and local/cma cannot stage for this GPU");
        }
        if (!warnings.isEmpty()) {
            identity.put("warning", String.join(". ", warnings));
        }
        return identity;
    }

    @Override
    public OptionalLong freeBytes() throws IOException {
        return library.has(Sysman.INIT) ? Sysman.freeBytes(device.pciAddress()) : OptionalLong.empty();
    }

    @Override
    public long allocate(long bytes, Undo undo) throws IOException {
        return memory.allocate(bytes, undo);
    }

    @Override
    public long allocatePinned(long bytes, Undo undo) throws IOException {
        return hostMemory.allocate(bytes, undo);
    }

    @Override
    public void pin(long address, long bytes, Undo undo) throws IOException {
        hostMemory.pin(address, bytes, undo);
    }

    @Override
    public Extent locate(long address, long bytes) throws IOException {
        return memory.locate(address, bytes);
    }

    @Override
    public WorkQueue newQueue() throws IOException {
        return new ZeQueue(device, events, module);
    }

    @Override
    public Event afterStream(long stream) throws IOException {
        return events.after(present(stream, "command list"));
    }

    @Override
    public Event afterEvent(long handle) throws IOException {
        MemorySegment event = present(handle, "event");
        return new Event() {
            @Override
            public boolean done() throws IOException {
                return ZeEvents.fired(event);
            }

            @Override
            public long handle() {
                return event.address();
            }

            @Override
            public void close() {}
        };
    }

    @Override
    public boolean belongsToThread(long stream) {
        return false;
    }

    @Override
    public void synchronize() throws IOException {
        if (!library.has(LevelZero.SYNCHRONIZE)) {
            throw new UnavailableException(
                    "this Level Zero loader lacks " + LevelZero.SYNCHRONIZE
                            + ", so nothing can prove that another library's work has stopped; install a newer loader and runtime");
        }
        check(zeDeviceSynchronize(device.handle()), LevelZero.SYNCHRONIZE);
    }

    @Override
    public void prepareForRdma(long address) {}

    @Override
    public boolean needsRdmaFlush() {
        return false;
    }

    @Override
    public void flushRdmaWrites() {}

    @Override
    public Device.DmaBuf exportDmaBuf(Extent allocation, long address, long bytes) throws IOException {
        return new Device.DmaBuf(Libc.duplicate(memory.dmaBufOf(allocation)), address - allocation.base());
    }

    @Override
    public byte[] share(Extent allocation) throws IOException {
        return memory.share(allocation);
    }

    @Override
    public Mapping map(byte[] handle, long bytes) throws IOException {
        return memory.map(handle, bytes);
    }

    @Override
    public void close() throws IOException {
        Shortage.outlast(memory, LEAVE_EXCHANGE);
        try (events) {
            check(zeModuleDestroy(module), "zeModuleDestroy");
        }
    }

    private static MemorySegment present(long handle, String what) throws IOException {
        if (handle == 0) {
            throw new IOException("the " + what + " is null, and Level Zero has no default one");
        }
        return MemorySegment.ofAddress(handle);
    }

    private static MemorySegment buildModule(ZeDevice device) throws IOException {
        try (Arena arena = Arena.ofConfined();
                InputStream resource = ZeDriver.class.getResourceAsStream(WorkQueue.KERNEL + ".spv")) {
            byte[] spirv = resource.readAllBytes();
            MemorySegment description = _ze_module_desc_t.allocate(arena);
            _ze_module_desc_t.stype(description, ZE_STRUCTURE_TYPE_MODULE_DESC());
            _ze_module_desc_t.format(description, ZE_MODULE_FORMAT_IL_SPIRV());
            _ze_module_desc_t.inputSize(description, spirv.length);
            _ze_module_desc_t.pInputModule(description, arena.allocateFrom(C_CHAR, spirv));
            _ze_module_desc_t.pBuildFlags(description, arena.allocateFrom(BUILD_FLAGS));
            return Output.ofHandle(answer -> check(
                    zeModuleCreate(device.context(), device.handle(), description, answer, MemorySegment.NULL),
                    "zeModuleCreate, which needs Intel's graphics compiler (libigc),"));
        }
    }
}
