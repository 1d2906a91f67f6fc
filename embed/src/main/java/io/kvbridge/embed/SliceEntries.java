package io.kvbridge.embed;

import io.kvbridge.Gpu;
import io.kvbridge.Slice;
import io.kvbridge.View;
import java.util.concurrent.CompletableFuture;

/** Entries that narrow views and parts, and that gate views. */
final class SliceEntries {
    private SliceEntries() {}

    static long sliceBlocks(long slice, long positions, long count) {
        return Handles.add(slice(slice).blocks(Arguments.ints(positions, count)));
    }

    static long sliceBlockRange(long slice, long from, long to) {
        return Handles.add(slice(slice).blockRange(position(from), position(to)));
    }

    static long slicePlanes(long slice, long positions, long count) {
        return Handles.add(slice(slice).planes(Arguments.ints(positions, count)));
    }

    static long slicePlaneRange(long slice, long from, long to) {
        return Handles.add(slice(slice).planeRange(position(from), position(to)));
    }

    static long sliceBytes(long slice, long offset, long length, long stride, long count) {
        return Handles.add(slice(slice).bytes(offset, length, stride, count));
    }

    static long viewAfter(long view, long gate) {
        return Handles.add(Handles.get(view, View.class).after(HostGate.gate(gate)));
    }

    static long gateNew() {
        return Handles.add(new HostGate(new CompletableFuture<>()));
    }

    static long gateOpen(long gate) {
        Handles.get(gate, HostGate.class).opened().complete(true);
        return 0;
    }

    static long gateFail(long gate, long text) {
        String why = Arguments.text(text);
        Handles.get(gate, HostGate.class).opened().completeExceptionally(new IllegalStateException(why));
        return 0;
    }

    static long gateAfterStream(long gpu, long stream) {
        return Handles.add(Handles.get(gpu, Gpu.class).afterStream(stream));
    }

    static long gateAfterEvent(long gpu, long event) {
        return Handles.add(Handles.get(gpu, Gpu.class).afterEvent(event));
    }

    private static Slice<?> slice(long handle) {
        return Handles.get(handle, Slice.class);
    }

    private static int position(long value) {
        return Arguments.toInt(value, "a position");
    }
}
