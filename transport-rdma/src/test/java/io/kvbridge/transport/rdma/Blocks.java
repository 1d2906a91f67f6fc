package io.kvbridge.transport.rdma;

import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/** Host memory of planes times blocks, as the core would describe it to a puller. */
final class Blocks {
    static final Device HOST = device(Device.HOST, Map.of());

    final MemorySegment bytes;
    final Memory memory;

    Blocks(Device device, int planes, int blocks, long blockBytes) {
        bytes = Arena.ofAuto().allocate(blockBytes * planes * blocks, 4096);
        List<Memory.Area> areas = new ArrayList<>();
        for (int plane = 0; plane < planes; plane++) {
            MemorySegment segment = bytes.asSlice(blockBytes * plane * blocks, blockBytes * blocks);
            areas.add(new Memory.Area(segment.address(), blockBytes, blockBytes, segment));
        }
        memory = new Memory(device, 1, blocks, areas);
    }

    /** A device that only says what it is, and otherwise has the SPI's defaults. */
    static Device device(String kind, Map<String, String> identity) {
        return device(kind, identity, "index", _ -> 0);
    }

    /** The same, with one more method. */
    static Device device(String kind, Map<String, String> identity, String name, Body body) {
        return (Device) Proxy.newProxyInstance(
                Blocks.class.getClassLoader(),
                new Class<?>[] {Device.class},
                (proxy, method, arguments) -> switch (method.getName()) {
                    case "kind" -> kind;
                    case "identity" -> identity;
                    case String called when called.equals(name) -> body.call(arguments);
                    default -> InvocationHandler.invokeDefault(proxy, method, arguments);
                });
    }

    interface Body {
        Object call(Object[] arguments) throws IOException;
    }

    Blocks random() {
        byte[] noise = new byte[(int) bytes.byteSize()];
        new SplittableRandom(bytes.address()).nextBytes(noise);
        bytes.copyFrom(MemorySegment.ofArray(noise));
        return this;
    }

    Runs runs(int[] ids, Runs.Pattern pattern) {
        return new Runs(memory, memory.planes(), ids, 0, ids.length, pattern);
    }

    /** Every block, last first, so that no two merge. */
    Runs backwards() {
        return runs(
                IntStream.range(0, memory.blocks())
                        .map(i -> memory.blocks() - 1 - i)
                        .toArray(),
                null);
    }

    static byte[] contents(Runs runs) {
        byte[] contents = new byte[(int) runs.bytes()];
        runs.cursor(0).copyTo(MemorySegment.ofArray(contents), 0, contents.length);
        return contents;
    }
}
