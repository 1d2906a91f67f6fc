package io.kvbridge.gpu.qualify;

import io.kvbridge.Bridge;
import io.kvbridge.Gpu;
import io.kvbridge.Lease;
import io.kvbridge.Options;
import io.kvbridge.Settings;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;

/** The IPC benchmark's second process. It grants a pool, gives its parent the ticket, and ends when its input does. */
final class IpcSource {
    private static final Duration LIMIT = Duration.ofMinutes(10);

    private IpcSource() {}

    static List<String> arguments(String kind, int index, Shape shape) {
        return List.of(
                kind, Integer.toString(index), Long.toString(shape.runBytes()), Integer.toString(shape.blocks()));
    }

    static void main(String[] arguments) throws IOException {
        Shape shape = new Shape(Long.parseLong(arguments[2]), Integer.parseInt(arguments[3]));
        int[] order = shape.shuffled(1);
        try (Gpu gpu = Gpu.open(arguments[0], Integer.parseInt(arguments[1]));
                Bridge bridge = Bridge.start(Settings.defaults().listen("127.0.0.1:0"));
                Lease blocks = bridge.allocate(gpu, Shape.PLANES, shape.runBytes(), shape.blocks())
                        .claim(order);
                Arena arena = Arena.ofShared()) {
            MemorySegment host = arena.allocate(shape.planeBytes(), Long.BYTES);
            for (int plane = 0; plane < Shape.PLANES; plane++) {
                shape.fill(host, plane, order);
                gpu.write(host, blocks.pool().planes().get(plane).address());
            }
            System.out.println(bridge.grantRead(Options.within(LIMIT), blocks.view())
                    .ticket()
                    .encode());
            System.in.transferTo(OutputStream.nullOutputStream());
        }
    }
}
