package io.kvbridge.transport.nixl.internal;

import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;

/** Host memory under any kind's name. Its synchronizations end only when a test ends them. */
final class StandInDevice {
    final LinkedBlockingQueue<Completion> synchronizations = new LinkedBlockingQueue<>();
    private final Device device;
    private final SplittableRandom random = new SplittableRandom();

    StandInDevice(String kind) {
        device = (Device) Proxy.newProxyInstance(
                Device.class.getClassLoader(),
                new Class<?>[] {Device.class},
                (_, method, arguments) -> switch (method.getName()) {
                    case "kind" -> kind;
                    case "index" -> 0;
                    case "synchronize" -> synchronizations.add((Completion) arguments[0]);
                    default -> throw new UnsupportedOperationException(method.getName());
                });
    }

    /** Lays planes one after another over some memory, as a new generation. */
    Memory over(MemorySegment bytes, int planes, int blockBytes) {
        long planeBytes = bytes.byteSize() / planes;
        List<Memory.Area> areas = IntStream.range(0, planes)
                .mapToObj(plane -> bytes.asSlice(plane * planeBytes, planeBytes))
                .map(plane -> new Memory.Area(plane.address(), blockBytes, blockBytes, plane))
                .toList();
        return new Memory(device, random.nextLong(), (int) (planeBytes / blockBytes), areas);
    }
}
