package io.kvbridge.gpu.levelzero;

import static io.kvbridge.bindings.generated.ze.ze_h.*;
import static io.kvbridge.gpu.levelzero.LevelZero.check;

import io.kvbridge.bindings.generated.ze._ze_command_queue_desc_t;
import io.kvbridge.bindings.generated.ze._ze_group_count_t;
import io.kvbridge.bindings.generated.ze._ze_kernel_desc_t;
import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Output;
import io.kvbridge.gpu.driver.Undo;
import io.kvbridge.gpu.driver.WorkQueue;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Two immediate command lists that act as one queue. Battlemage has a single compute engine, which the inference
 * engine keeps busy, so copies across the bus go to a list on a copy engine. A barrier orders the commands of
 * one list, and an event joins one list to the other.
 */
final class ZeQueue implements WorkQueue {
    private final ZeEvents events;
    private final MemorySegment busList;
    private final MemorySegment computeList;
    private final MemorySegment kernel;
    private final Undo made;
    private final Arena arena = Arena.ofAuto();
    private final MemorySegment table = arena.allocate(C_LONG);
    private final MemorySegment awaited = arena.allocate(C_POINTER);
    private final MemorySegment groups = _ze_group_count_t.allocate(arena);

    /** The list of the latest command, which comes after all commands of the other. */
    private MemorySegment current;

    private ZeEvents.@Nullable Event mark;
    private ZeEvents.@Nullable Event joins;
    private State state = State.IDLE;

    private enum State {
        /** All that was queued is known to be done. */
        IDLE,
        /** The mark follows all that was queued. */
        MARKED,
        UNMARKED
    }

    ZeQueue(ZeDevice device, ZeEvents events, MemorySegment module) throws IOException {
        this.events = events;
        _ze_group_count_t.groupCountY(groups, 1);
        _ze_group_count_t.groupCountZ(groups, 1);
        try (Undo undo = new Undo()) {
            busList = newList(device, device.copyGroup(), undo);
            computeList = newList(device, device.computeGroup(), undo);
            current = computeList;
            kernel = newKernel(module, undo);
            made = undo.keep();
        }
    }

    @Override
    public void copy(long from, long to, long bytes) throws IOException {
        copy(computeList, from, to, bytes);
    }

    @Override
    public void copyAcrossBus(long from, long to, long bytes) throws IOException {
        copy(busList, from, to, bytes);
    }

    @Override
    public void copyPieces(long address, int pieces) throws IOException {
        moveTo(computeList);
        table.set(C_LONG, 0, address);
        check(zeKernelSetArgumentValue(kernel, 0, table.byteSize(), table), "zeKernelSetArgumentValue");
        _ze_group_count_t.groupCountX(groups, pieces);
        check(
                zeCommandListAppendLaunchKernel(computeList, kernel, groups, MemorySegment.NULL, 0, MemorySegment.NULL),
                "zeCommandListAppendLaunchKernel");
    }

    @Override
    public void mark() throws IOException {
        Driver.Event last = mark;
        mark = null;
        // An event that has yet to fire is abandoned: reset and used again, it would fire for the wrong work.
        if (last != null && last.done()) {
            last.close();
        }
        mark = events.after(current);
        state = State.MARKED;
    }

    @Override
    public boolean done() throws IOException {
        if (mark == null || !mark.done()) {
            return false;
        }
        if (state == State.MARKED) {
            for (ZeEvents.Event join; (join = joins) != null; ) {
                joins = join.next;
                join.close();
            }
            state = State.IDLE;
        }
        return true;
    }

    @Override
    public long handle() {
        return current.address();
    }

    @Override
    public void close() throws IOException {
        made.close();
    }

    private void copy(MemorySegment list, long from, long to, long bytes) throws IOException {
        moveTo(list);
        check(
                zeCommandListAppendMemoryCopy(
                        list,
                        MemorySegment.ofAddress(to),
                        MemorySegment.ofAddress(from),
                        bytes,
                        MemorySegment.NULL,
                        0,
                        MemorySegment.NULL),
                "zeCommandListAppendMemoryCopy");
    }

    /** Makes the next command on this list run after all earlier ones. */
    private void moveTo(MemorySegment list) throws IOException {
        State before = state;
        state = State.UNMARKED;
        if (before != State.IDLE && list.address() != current.address()) {
            ZeEvents.Event join = events.after(current);
            awaited.set(C_POINTER, 0, join.handle);
            check(zeCommandListAppendBarrier(list, MemorySegment.NULL, 1, awaited), "zeCommandListAppendBarrier");
            join.next = joins;
            joins = join;
        } else if (before == State.UNMARKED) {
            check(
                    zeCommandListAppendBarrier(list, MemorySegment.NULL, 0, MemorySegment.NULL),
                    "zeCommandListAppendBarrier");
        }
        current = list;
    }

    private static MemorySegment newList(ZeDevice device, int group, Undo undo) throws IOException {
        MemorySegment description = _ze_command_queue_desc_t.allocate(Arena.ofAuto());
        _ze_command_queue_desc_t.stype(description, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC());
        _ze_command_queue_desc_t.ordinal(description, group);
        _ze_command_queue_desc_t.mode(description, ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS());
        return undo.make(
                () -> Output.ofHandle(answer -> check(
                        zeCommandListCreateImmediate(device.context(), device.handle(), description, answer),
                        "zeCommandListCreateImmediate")),
                list -> check(zeCommandListDestroy(list), "zeCommandListDestroy"));
    }

    private static MemorySegment newKernel(MemorySegment module, Undo undo) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment description = _ze_kernel_desc_t.allocate(arena);
            _ze_kernel_desc_t.stype(description, ZE_STRUCTURE_TYPE_KERNEL_DESC());
            _ze_kernel_desc_t.pKernelName(description, arena.allocateFrom(KERNEL));
            MemorySegment kernel = undo.make(
                    () -> Output.ofHandle(
                            answer -> check(zeKernelCreate(module, description, answer), "zeKernelCreate")),
                    created -> check(zeKernelDestroy(created), "zeKernelDestroy"));
            check(zeKernelSetGroupSize(kernel, THREADS_PER_PIECE, 1, 1), "zeKernelSetGroupSize");
            // The driver cannot see the pointers in the table, so it must keep all memory resident.
            int everything = ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE() | ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST();
            check(zeKernelSetIndirectAccess(kernel, everything), "zeKernelSetIndirectAccess");
            return kernel;
        }
    }
}
