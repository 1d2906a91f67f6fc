package io.kvbridge.gpu.qualify;

import io.kvbridge.Bridge;
import io.kvbridge.Gpu;
import io.kvbridge.Lease;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Settings;
import io.kvbridge.Ticket;
import io.kvbridge.Transfer;
import io.kvbridge.UnavailableException;
import io.kvbridge.gpu.device.GpuDevice;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Runs;
import java.io.BufferedReader;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * Measures GPU copies of shuffled runs against the driver's one plain copy of as many bytes, in the same run. Every
 * byte is checked afterwards, and a wrong one is an {@link IOException}. A missing device is an
 * {@link UnavailableException}.
 */
public final class GpuBenchmarks {
    /**
     * The bytes of one staged copy, unless a test wants fewer. It takes as much device memory and pinned memory.
     */
    public static final long STAGING_BYTES = 1L << 30;

    /**
     * The bytes of one copy over IPC: a prompt of 32,768 tokens on Llama 3.1 8B. It takes four times that memory.
     */
    public static final long IPC_BYTES = 4L << 30;

    private static final Duration LIMIT = Duration.ofMinutes(10);

    /** The rates of the median copies, in units of 10^9 bytes a second. */
    public record Result(String name, long bytes, double gbPerSecond, double plainGbPerSecond, boolean simulated) {
        public double ratio() {
            return gbPerSecond / plainGbPerSecond;
        }

        @Override
        public String toString() {
            return String.format(
                    Locale.ROOT,
                    "%s: %.1f GB/s, %.2f of a plain copy's %.1f GB/s%s",
                    name,
                    gbPerSecond,
                    ratio(),
                    plainGbPerSecond,
                    simulated ? " (simulated)" : "");
        }
    }

    private GpuBenchmarks() {}

    /** The leg of staging that is the GPU's: between shuffled blocks and a pinned buffer, in one direction. */
    public static Result staging(String kind, int index, boolean toHost, long runBytes, long bytes) throws IOException {
        Shape shape = Shape.of(runBytes, bytes);
        try (GpuDevice device = Devices.of(kind).open(index);
                Device.Allocation pool = device.allocate(shape.bytes());
                Device.Allocation pinned = device.allocatePinned(shape.bytes())) {
            int[] order = shape.shuffled(1);
            List<Memory.Area> planes = IntStream.range(0, Shape.PLANES)
                    .mapToObj(i -> new Memory.Area(pool.address() + i * shape.planeBytes(), runBytes, runBytes, null))
                    .toList();
            Runs blocks = new Runs(new Memory(device, 0, order.length, planes), planes, order, 0, order.length, null);
            MemorySegment host = Devices.segment(pinned);
            Memory.Area whole = new Memory.Area(host.address(), host.byteSize(), host.byteSize(), host);
            Runs buffer = new Runs(null, List.of(whole), new int[1], 0, 1, null);
            Race.Contender staged = () -> Proof.ofCopy(device, toHost ? blocks : buffer, toHost ? buffer : blocks);

            Result result = Race.run(
                    "staging " + runBytes + "-byte runs " + (toHost ? "to the host" : "to the GPU"),
                    device,
                    toHost ? pool.address() : pinned.address(),
                    toHost ? pinned.address() : pool.address(),
                    shape.bytes(),
                    true,
                    staged);

            // The plain copies have written to the same memory, so the bytes are checked on a copy of their own.
            for (int plane = 0; plane < Shape.PLANES; plane++) {
                shape.fill(host.asSlice(plane * shape.planeBytes()), plane, toHost ? order : shape.inOrder());
            }
            if (toHost) {
                Devices.plainCopy(device, pinned.address(), pool.address(), shape.bytes());
            }
            staged.copy();
            if (!toHost) {
                Devices.plainCopy(device, pool.address(), pinned.address(), shape.bytes());
            }
            for (int plane = 0; plane < Shape.PLANES; plane++) {
                shape.verify(host.asSlice(plane * shape.planeBytes()), plane, toHost ? shape.inOrder() : order);
            }
            return result;
        }
    }

    /**
     * Reads shuffled blocks from a second process on the same GPU, through the public API: each copy is confirmed and
     * settled, and must have gone over IPC.
     *
     * @param jvm the command that runs a main class in another JVM, with pipes for standard input and output
     */
    public static Result ipc(String kind, int index, long runBytes, long bytes, Function<Class<?>, ProcessBuilder> jvm)
            throws IOException {
        Shape shape = Shape.of(runBytes, bytes);
        try (GpuDevice device = Devices.of(kind).open(index)) {
            ProcessBuilder command = jvm.apply(IpcSource.class);
            command.command().addAll(IpcSource.arguments(kind, index, shape));
            Process source = command.start();
            try (BufferedReader output = source.inputReader(StandardCharsets.US_ASCII)) {
                String ticket = output.readLine();
                if (ticket == null) {
                    throw new IOException("the source's process ended before it granted anything");
                }
                return read(device, shape, Ticket.decode(ticket));
            } finally {
                source.destroyForcibly().onExit().join();
            }
        }
    }

    private static Result read(GpuDevice device, Shape shape, Ticket ticket) throws IOException {
        int[] order = shape.shuffled(2);
        Options overIpc = Options.within(LIMIT).requirePath("local/" + device.kind() + "-ipc");
        try (Device.Allocation plainFrom = device.allocate(shape.bytes());
                Device.Allocation plainTo = device.allocate(shape.bytes());
                Gpu gpu = Gpu.open(device.kind(), device.index());
                Bridge bridge = Bridge.start(Settings.defaults());
                Lease slots = bridge.allocate(gpu, Shape.PLANES, shape.runBytes(), shape.blocks())
                        .claim(order);
                Transfer transfer = bridge.open(ticket, overIpc);
                Arena arena = Arena.ofShared()) {
            Result result = Race.run(
                    "IPC of " + shape.runBytes() + "-byte runs",
                    device,
                    plainFrom.address(),
                    plainTo.address(),
                    shape.bytes(),
                    false,
                    () -> require(transfer.copy(transfer.part(0), slots.view()).await()));
            require(transfer.finish().await());

            MemorySegment host = arena.allocate(shape.planeBytes(), Long.BYTES);
            for (int plane = 0; plane < Shape.PLANES; plane++) {
                gpu.read(slots.pool().planes().get(plane).address(), host);
                shape.verify(host, plane, order);
            }
            return result;
        }
    }

    private static void require(Outcome outcome) throws IOException {
        if (!outcome.succeeded()) {
            throw new IOException("a copy over IPC failed with " + outcome.reason() + ": " + outcome.detail());
        }
    }
}
