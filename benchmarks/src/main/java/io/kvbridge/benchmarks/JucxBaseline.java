package io.kvbridge.benchmarks;

import io.kvbridge.Bridge;
import io.kvbridge.Pool;
import io.kvbridge.Settings;
import io.kvbridge.conformance.ChildJvm;
import io.kvbridge.conformance.JvmCommand;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.stream.LongStream;
import org.openucx.jucx.ucp.UcpContext;
import org.openucx.jucx.ucp.UcpEndpoint;
import org.openucx.jucx.ucp.UcpEndpointParams;
import org.openucx.jucx.ucp.UcpMemMapParams;
import org.openucx.jucx.ucp.UcpMemory;
import org.openucx.jucx.ucp.UcpParams;
import org.openucx.jucx.ucp.UcpRemoteKey;
import org.openucx.jucx.ucp.UcpWorker;
import org.openucx.jucx.ucp.UcpWorkerParams;

/**
 * The work of {@code yardstick/baseline.c} through JUCX, with its arguments and its output. In the mode {@code get} the
 * destination reads each block; in {@code message} it asks, and the source sends the batch as one gathered message.
 * Both sides busy-poll. UCX's own variables choose the transport.
 */
public final class JucxBaseline {
    private static final long POOL_BYTES = 1L << 30;
    private static final long ASK = 1;
    private static final long BATCH = 2;
    private static final long WARM_UP_NANOS = 500_000_000;

    private final int blocks;
    private final long blockBytes;
    private final int[] sourceOrder;
    private final int[] destinationOrder;
    private final long[] addresses;
    private final long[] lengths;
    private final Pool pool;
    private final long base;
    private final UcpWorker worker;
    private final UcpMemory memory;
    private final ByteBuffer token = ByteBuffer.allocateDirect(1);

    private JucxBaseline(int blocks, long blockBytes) throws IOException {
        this.blocks = blocks;
        this.blockBytes = blockBytes;
        int slots = (int) (POOL_BYTES / blockBytes);
        sourceOrder = Shuffled.ids(slots, 1);
        destinationOrder = Shuffled.ids(slots, 2);
        addresses = new long[blocks];
        lengths = new long[blocks];
        Arrays.fill(lengths, blockBytes);
        // The bridge only allocates the pool, so that it has huge pages as in the other benchmarks.
        pool = Bridge.start(Settings.defaults()).allocate(1, blockBytes, slots);
        base = pool.planes().getFirst().address();
        UcpContext context = new UcpContext(new UcpParams().requestRmaFeature().requestTagFeature());
        worker = context.newWorker(new UcpWorkerParams());
        memory = context.memoryMap(new UcpMemMapParams().setAddress(base).setLength(POOL_BYTES));
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments.length < 3 || !arguments[0].matches("get|message|serve")) {
            System.err.println("usage: get|message BLOCKS BLOCK_BYTES [SECONDS]");
            System.exit(2);
        }
        if (arguments[0].equals("serve")) {
            new JucxBaseline(Integer.parseInt(arguments[1]), Long.parseLong(arguments[2])).serve();
        }
        List<String> serve = List.of("serve", arguments[1], arguments[2]);
        try (ChildJvm source = ChildJvm.start(
                JvmCommand.of(JucxBaseline.class).arguments(serve).builder())) {
            long nanos = (long) (1e9 * (arguments.length > 3 ? Double.parseDouble(arguments[3]) : 2));
            new JucxBaseline(Integer.parseInt(arguments[1]), Long.parseLong(arguments[2]))
                    .measure(source.process(), arguments[0].equals("get"), nanos);
        }
    }

    private void serve() throws Exception {
        for (int slot : sourceOrder) {
            pool.block(0, slot).fill((byte) (slot | 1));
        }
        System.out.println(text(worker.getAddress()) + "\n" + text(memory.getRemoteKeyBuffer()) + "\n" + base);
        UcpEndpoint peer = connect(new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8)));
        for (long batch = 0; ; batch++) {
            worker.progressRequest(worker.recvTaggedNonBlocking(token, ASK, -1, null));
            worker.progressRequest(peer.sendTaggedNonBlocking(describe(sourceOrder, batch), lengths, BATCH, null));
        }
    }

    private void measure(Process source, boolean get, long nanos) throws Exception {
        new PrintStream(source.getOutputStream(), true, StandardCharsets.UTF_8).println(text(worker.getAddress()));
        BufferedReader from = source.inputReader();
        UcpEndpoint peer = connect(from);
        UcpRemoteKey key = peer.unpackRemoteKey(bytes(from));
        long sourceBase = Long.parseLong(from.readLine());
        LongStream.Builder samples = LongStream.builder();
        long batch = 0;
        long warmAt = System.nanoTime() + WARM_UP_NANOS;
        for (long began = warmAt - 1; began - warmAt < nanos; batch++) {
            began = System.nanoTime();
            describe(destinationOrder, batch);
            if (get) {
                for (int i = 0; i < blocks; i++) {
                    long remote = sourceBase + slot(sourceOrder, batch, i) * blockBytes;
                    peer.getNonBlockingImplicit(remote, key, addresses[i], blockBytes);
                }
                worker.progressRequest(peer.flushNonBlocking(null));
            } else {
                var received = worker.recvTaggedNonBlocking(addresses, lengths, BATCH, -1, null);
                worker.progressRequest(peer.sendTaggedNonBlocking(token, ASK, null));
                worker.progressRequest(received);
            }
            if (began - warmAt >= 0) {
                samples.add(System.nanoTime() - began);
            }
        }
        verify(batch - 1);
        long[] sorted = samples.build().sorted().toArray();
        double median = (double) sorted[sorted.length / 2];
        System.out.printf(Locale.ROOT, "%.3f %.1f%n", blocks * blockBytes / median, median / 1e3);
    }

    private void verify(long batch) {
        for (int i = 0; i < blocks; i++) {
            byte last = pool.block(0, slot(destinationOrder, batch, i)).get(ValueLayout.JAVA_BYTE, blockBytes - 1);
            if (last != (byte) (slot(sourceOrder, batch, i) | 1)) {
                throw new IllegalStateException("block " + i + " of the last batch did not arrive");
            }
        }
    }

    private long[] describe(int[] order, long batch) {
        Arrays.setAll(addresses, i -> base + slot(order, batch, i) * blockBytes);
        return addresses;
    }

    private int slot(int[] order, long batch, int position) {
        return order[(int) ((batch * blocks + position) % order.length)];
    }

    private UcpEndpoint connect(BufferedReader from) throws IOException {
        return worker.newEndpoint(new UcpEndpointParams().setUcpAddress(bytes(from)));
    }

    private static String text(ByteBuffer bytes) {
        return StandardCharsets.US_ASCII
                .decode(Base64.getEncoder().encode(bytes))
                .toString();
    }

    private static ByteBuffer bytes(BufferedReader from) throws IOException {
        byte[] bytes = Base64.getDecoder().decode(from.readLine());
        return ByteBuffer.allocateDirect(bytes.length).put(bytes).flip();
    }
}
