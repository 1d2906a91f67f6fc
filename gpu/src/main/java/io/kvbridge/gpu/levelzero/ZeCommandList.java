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

/** An immediate command list of our own. Its commands would run in any order, so barriers stand between them. */
final class ZeCommandList implements WorkQueue {
    private final ZeEvents events;
    private final MemorySegment list;
    private final MemorySegment kernel;
    private final Undo made;
    private final Arena arena = Arena.ofAuto();
    private final MemorySegment table = arena.allocate(C_LONG);
    private final MemorySegment groups = _ze_group_count_t.allocate(arena);
    private Driver.@Nullable Event mark;
    private boolean needsBarrier;

    ZeCommandList(ZeDevice device, ZeEvents events, MemorySegment module) throws IOException {
        this.events = events;
        _ze_group_count_t.groupCountY(groups, 1);
        _ze_group_count_t.groupCountZ(groups, 1);
        try (Undo undo = new Undo()) {
            list = newList(device, undo);
            kernel = newKernel(module, undo);
            made = undo.keep();
        }
    }

    @Override
    public void copy(long from, long to, long bytes) throws IOException {
        order();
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

    @Override
    public void copyPieces(long address, int pieces) throws IOException {
        order();
        table.set(C_LONG, 0, address);
        check(zeKernelSetArgumentValue(kernel, 0, table.byteSize(), table), "zeKernelSetArgumentValue");
        _ze_group_count_t.groupCountX(groups, pieces);
        check(
                zeCommandListAppendLaunchKernel(list, kernel, groups, MemorySegment.NULL, 0, MemorySegment.NULL),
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
        mark = events.after(list);
        needsBarrier = false;
    }

    @Override
    public boolean done() throws IOException {
        return mark != null && mark.done();
    }

    @Override
    public long handle() {
        return list.address();
    }

    @Override
    public void close() throws IOException {
        made.close();
    }

    private void order() throws IOException {
        if (needsBarrier) {
            check(
                    zeCommandListAppendBarrier(list, MemorySegment.NULL, 0, MemorySegment.NULL),
                    "zeCommandListAppendBarrier");
        }
        needsBarrier = true;
    }

    private static MemorySegment newList(ZeDevice device, Undo undo) throws IOException {
        MemorySegment description = _ze_command_queue_desc_t.allocate(Arena.ofAuto());
        _ze_command_queue_desc_t.stype(description, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC());
        _ze_command_queue_desc_t.ordinal(description, device.computeGroup());
        _ze_command_queue_desc_t.mode(description, ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS());
        MemorySegment list = Output.ofHandle(answer -> check(
                zeCommandListCreateImmediate(device.context(), device.handle(), description, answer),
                "zeCommandListCreateImmediate"));
        undo.add(() -> check(zeCommandListDestroy(list), "zeCommandListDestroy"));
        return list;
    }

    private static MemorySegment newKernel(MemorySegment module, Undo undo) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment description = _ze_kernel_desc_t.allocate(arena);
            _ze_kernel_desc_t.stype(description, ZE_STRUCTURE_TYPE_KERNEL_DESC());
            _ze_kernel_desc_t.pKernelName(description, arena.allocateFrom(KERNEL));
            MemorySegment kernel =
                    Output.ofHandle(answer -> check(zeKernelCreate(module, description, answer), "zeKernelCreate"));
            undo.add(() -> check(zeKernelDestroy(kernel), "zeKernelDestroy"));
            check(zeKernelSetGroupSize(kernel, THREADS_PER_PIECE, 1, 1), "zeKernelSetGroupSize");
            // The driver cannot see the pointers in the table, so it must keep all memory resident.
            int everything = ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE() | ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST();
            check(zeKernelSetIndirectAccess(kernel, everything), "zeKernelSetIndirectAccess");
            return kernel;
        }
    }
}
