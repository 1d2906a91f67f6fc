package io.kvbridge.hwprofiles.worker;

import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/** What the machine does with no library in the way, in GB/s for the median batch. */
final class Baselines {
    private static final int SOCKET_CHUNK_BYTES = 1 << 20;
    private static final int FEWEST_BATCHES = 5;

    private interface Batch {
        void run() throws IOException;
    }

    private Baselines() {}

    /** One thread copies blocks between shuffled slots of two pools. */
    static double memcpy(int blocks, long blockBytes, long poolBytes, Duration time) throws IOException {
        int slots = Math.toIntExact(poolBytes / blockBytes);
        int[] from = shuffled(slots, 1);
        int[] to = shuffled(slots, 2);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment source = arena.allocate(poolBytes, 4096).fill((byte) 1);
            MemorySegment destination = arena.allocate(poolBytes, 4096).fill((byte) 2);
            int[] next = {0};
            return median(blocks * blockBytes, time, () -> {
                for (int i = 0; i < blocks; i++) {
                    int slot = next[0];
                    next[0] = slot + 1 == slots ? 0 : slot + 1;
                    MemorySegment.copy(source, from[slot] * blockBytes, destination, to[slot] * blockBytes, blockBytes);
                }
            });
        }
    }

    /** Two threads move the batch's bytes, as one run, through one blocking loopback socket. */
    static double socket(long batchBytes, Duration time) throws IOException {
        try (ServerSocketChannel listener =
                        ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
                SocketChannel reader = SocketChannel.open(listener.getLocalAddress());
                SocketChannel writer = listener.accept();
                Arena arena = Arena.ofConfined()) {
            reader.setOption(StandardSocketOptions.TCP_NODELAY, true);
            writer.setOption(StandardSocketOptions.TCP_NODELAY, true);
            Thread.ofPlatform().daemon().start(() -> answer(writer, batchBytes));
            ByteBuffer batch = arena.allocate(batchBytes, 4096).asByteBuffer();
            return median(batchBytes, time, () -> {
                reader.write(batch.clear().limit(1));
                for (batch.clear(); batch.hasRemaining(); ) {
                    if (reader.read(batch) < 0) {
                        throw new EOFException("the baseline's sender stopped");
                    }
                }
            });
        }
    }

    private static void answer(SocketChannel socket, long batchBytes) {
        try (socket;
                Arena arena = Arena.ofConfined()) {
            ByteBuffer batch = arena.allocate(batchBytes, 4096).fill((byte) 1).asByteBuffer();
            while (socket.read(batch.clear().limit(1)) > 0) {
                for (batch.position(0); batch.position() < batch.capacity(); ) {
                    socket.write(batch.limit(Math.min(batch.capacity(), batch.position() + SOCKET_CHUNK_BYTES)));
                }
            }
        } catch (IOException closed) {
            // The measurement is over. If it is not, the reader reports the end of the stream.
        }
    }

    private static double median(long batchBytes, Duration time, Batch batch) throws IOException {
        List<Long> nanos = new ArrayList<>();
        long start = System.nanoTime();
        for (long now = start; now - start < time.toNanos() || nanos.size() < FEWEST_BATCHES; ) {
            batch.run();
            long before = now;
            now = System.nanoTime();
            nanos.add(Math.max(1, now - before));
        }
        Collections.sort(nanos);
        return (double) batchBytes / nanos.get(nanos.size() / 2);
    }

    static int[] shuffled(int count, long seed) {
        List<Integer> slots = new ArrayList<>(IntStream.range(0, count).boxed().toList());
        Collections.shuffle(slots, new Random(seed));
        return slots.stream().mapToInt(Integer::intValue).toArray();
    }
}
