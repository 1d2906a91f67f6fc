package io.kvbridge.gpu.levelzero;

import static io.kvbridge.bindings.generated.ze.ze_h.*;
import static io.kvbridge.gpu.levelzero.LevelZero.check;

import io.kvbridge.bindings.generated.ze._ze_event_desc_t;
import io.kvbridge.bindings.generated.ze._ze_event_pool_desc_t;
import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Output;
import io.kvbridge.gpu.driver.Undo;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;

/** One device's events. Their pools are costly to make, so events that have fired are used again. */
final class ZeEvents implements AutoCloseable {
    private static final int POOL_EVENTS = 256;

    private final ZeDevice device;
    private final ArrayDeque<MemorySegment> free = new ArrayDeque<>();
    private final Undo made = new Undo();
    private MemorySegment pool = MemorySegment.NULL;
    private int usedOfPool = POOL_EVENTS;

    ZeEvents(ZeDevice device) {
        this.device = device;
    }

    static boolean fired(MemorySegment event) throws IOException {
        int result = zeEventQueryStatus(event);
        if (result == ZE_RESULT_NOT_READY()) {
            return false;
        }
        check(result, "zeEventQueryStatus");
        return true;
    }

    /** Puts a barrier on a command list. If that throws, its event is never used again, since it might yet fire. */
    Driver.Event after(MemorySegment list) throws IOException {
        MemorySegment event = take();
        check(zeCommandListAppendBarrier(list, event, 0, MemorySegment.NULL), "zeCommandListAppendBarrier");
        return new Driver.Event() {
            @Override
            public boolean done() throws IOException {
                return fired(event);
            }

            @Override
            public long handle() {
                return event.address();
            }

            @Override
            public void close() throws IOException {
                check(zeEventHostReset(event), "zeEventHostReset");
                giveBack(event);
            }
        };
    }

    @Override
    public synchronized void close() throws IOException {
        made.close();
    }

    private synchronized void giveBack(MemorySegment event) {
        free.addLast(event);
    }

    private synchronized MemorySegment take() throws IOException {
        if (!free.isEmpty()) {
            return free.removeFirst();
        }
        try (Arena arena = Arena.ofConfined()) {
            if (usedOfPool == POOL_EVENTS) {
                pool = newPool(arena);
                usedOfPool = 0;
            }
            MemorySegment description = _ze_event_desc_t.allocate(arena);
            _ze_event_desc_t.stype(description, ZE_STRUCTURE_TYPE_EVENT_DESC());
            _ze_event_desc_t.index(description, usedOfPool++);
            // The host scope flushes the device's caches first, so that a peer or a NIC sees the bytes as well.
            _ze_event_desc_t.signal(description, ZE_EVENT_SCOPE_FLAG_HOST());
            _ze_event_desc_t.wait(description, ZE_EVENT_SCOPE_FLAG_HOST());
            MemorySegment event =
                    Output.ofHandle(answer -> check(zeEventCreate(pool, description, answer), "zeEventCreate"));
            made.add(() -> check(zeEventDestroy(event), "zeEventDestroy"));
            return event;
        }
    }

    private MemorySegment newPool(Arena arena) throws IOException {
        MemorySegment description = _ze_event_pool_desc_t.allocate(arena);
        _ze_event_pool_desc_t.stype(description, ZE_STRUCTURE_TYPE_EVENT_POOL_DESC());
        _ze_event_pool_desc_t.flags(description, ZE_EVENT_POOL_FLAG_HOST_VISIBLE());
        _ze_event_pool_desc_t.count(description, POOL_EVENTS);
        MemorySegment devices = arena.allocateFrom(C_POINTER, device.handle());
        MemorySegment created = Output.ofHandle(answer ->
                check(zeEventPoolCreate(device.context(), description, 1, devices, answer), "zeEventPoolCreate"));
        made.add(() -> check(zeEventPoolDestroy(created), "zeEventPoolDestroy"));
        return created;
    }
}
