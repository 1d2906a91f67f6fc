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
import org.jspecify.annotations.Nullable;

/** One device's events. Their pools are costly to make, so events that have fired are used again. */
final class ZeEvents implements AutoCloseable {
    private static final int POOL_EVENTS = 256;

    private final ZeDevice device;
    private final Undo made = new Undo();
    private @Nullable Event free;
    private MemorySegment pool = MemorySegment.NULL;
    private int usedOfPool = POOL_EVENTS;

    /** Closing it gives it back. */
    final class Event implements Driver.Event {
        final MemorySegment handle;

        /** Links it into one list at a time: that of the free events, or one of its user's. */
        @Nullable
        Event next;

        private Event(MemorySegment handle) {
            this.handle = handle;
        }

        @Override
        public boolean done() throws IOException {
            return fired(handle);
        }

        @Override
        public long handle() {
            return handle.address();
        }

        @Override
        public void close() throws IOException {
            check(zeEventHostReset(handle), "zeEventHostReset");
            synchronized (ZeEvents.this) {
                next = free;
                free = this;
            }
        }
    }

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

    /**
     * Puts a barrier on a command list. If that throws, its event is never used again, since it might yet fire.
     */
    Event after(MemorySegment list) throws IOException {
        Event event = take();
        check(zeCommandListAppendBarrier(list, event.handle, 0, MemorySegment.NULL), "zeCommandListAppendBarrier");
        return event;
    }

    @Override
    public synchronized void close() throws IOException {
        made.close();
    }

    private synchronized Event take() throws IOException {
        Event reused = free;
        if (reused != null) {
            free = reused.next;
            return reused;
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
            return new Event(made.make(
                    () -> Output.ofHandle(answer -> check(zeEventCreate(pool, description, answer), "zeEventCreate")),
                    event -> check(zeEventDestroy(event), "zeEventDestroy")));
        }
    }

    private MemorySegment newPool(Arena arena) throws IOException {
        MemorySegment description = _ze_event_pool_desc_t.allocate(arena);
        _ze_event_pool_desc_t.stype(description, ZE_STRUCTURE_TYPE_EVENT_POOL_DESC());
        _ze_event_pool_desc_t.flags(description, ZE_EVENT_POOL_FLAG_HOST_VISIBLE());
        _ze_event_pool_desc_t.count(description, POOL_EVENTS);
        MemorySegment devices = arena.allocateFrom(C_POINTER, device.handle());
        return made.make(
                () -> Output.ofHandle(answer -> check(
                        zeEventPoolCreate(device.context(), description, 1, devices, answer), "zeEventPoolCreate")),
                created -> check(zeEventPoolDestroy(created), "zeEventPoolDestroy"));
    }
}
