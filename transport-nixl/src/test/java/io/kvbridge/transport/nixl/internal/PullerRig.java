package io.kvbridge.transport.nixl.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** A source's and a destination's puller in one JVM, with no core between them. */
final class PullerRig implements AutoCloseable {
    static final int PLANES = 3;
    static final int BLOCKS = 128;
    static final int BLOCK_BYTES = 96;
    static final int BYTES = PLANES * BLOCKS * BLOCK_BYTES;

    /** Registered memory. */
    record Side(MemorySegment bytes, Memory memory, Puller.Registration registration) {
        Runs blocks(int[] ids, Runs.Pattern pattern) {
            return new Runs(memory, memory.planes(), ids, 0, ids.length, pattern);
        }

        Runs whole() {
            return blocks(IntStream.range(0, memory.blocks()).toArray(), null);
        }

        byte[] content() {
            return bytes.toArray(JAVA_BYTE);
        }
    }

    /** A pull, and what its completion heard. */
    static final class Heard implements Completion {
        final CompletableFuture<String> failure = new CompletableFuture<>();
        final CompletableFuture<Boolean> proof = new CompletableFuture<>();
        Runnable cancel;

        @Override
        public void failed(String cause) {
            failure.complete(cause);
        }

        @Override
        public void stopped() {
            proof.complete(!failure.isDone());
        }

        boolean succeeded() throws Exception {
            return proof.get();
        }
    }

    final StandInDevice host = new StandInDevice(Device.HOST);
    final Puller source;
    final Puller destination;
    private final Random random = new Random(1);
    private final List<MemorySegment> reachable = new ArrayList<>();

    PullerRig(Map<String, String> options) throws IOException {
        source = (Puller) new NixlProvider().start(options);
        destination = (Puller) new NixlProvider().start(options);
    }

    Puller.Session connect(Puller peer) throws IOException {
        Puller.Session session = destination.open(true, _ -> {});
        session.connect(peer.open(false, _ -> {}).address());
        return session;
    }

    Side filled(Puller owner) throws IOException {
        byte[] content = new byte[BYTES];
        random.nextBytes(content);
        return register(owner, host, Arena.ofAuto().allocateFrom(JAVA_BYTE, content));
    }

    Side empty(StandInDevice device) throws IOException {
        return register(destination, device, Arena.ofAuto().allocate(BYTES));
    }

    Side register(Puller owner, StandInDevice device, MemorySegment bytes) throws IOException {
        reachable.add(bytes);
        Memory memory = device.over(bytes, PLANES, BLOCK_BYTES);
        return new Side(bytes, memory, owner.register(memory));
    }

    int[] shuffled() {
        List<Integer> ids = new ArrayList<>(IntStream.range(0, BLOCKS).boxed().toList());
        Collections.shuffle(ids, random);
        return ids.stream().mapToInt(Integer::intValue).toArray();
    }

    static Heard pull(Puller.Session session, Side from, Side to) {
        return pull(
                session,
                from,
                to,
                new RunPairs(
                        from.whole().cursor(0),
                        to.whole().cursor(0),
                        from.whole().bytes()));
    }

    static Heard pull(Puller.Session session, Side from, Side to, RunPairs pairs) {
        Heard heard = new Heard();
        heard.cancel = session.pull(pairs, from.registration().key(), to.registration(), heard);
        return heard;
    }

    /** Pulls bytes from an offset into both sides on, and checks that those and no others changed. */
    static void assertPulls(Puller.Session session, Side from, Runs fromRuns, Side to, Runs toRuns, long offset)
            throws Exception {
        long bytes = fromRuns.bytes() - offset;
        MemorySegment buffer = Arena.ofAuto().allocate(bytes);
        fromRuns.cursor(offset).copyTo(buffer, 0, bytes);
        to.bytes().fill((byte) 0);
        toRuns.cursor(offset).copyFrom(buffer, 0, bytes);
        byte[] expected = to.content();
        to.bytes().fill((byte) 0);

        Heard heard = pull(session, from, to, new RunPairs(fromRuns.cursor(offset), toRuns.cursor(offset), bytes));
        assertTrue(heard.succeeded(), () -> heard.failure.join());
        assertArrayEquals(expected, to.content());
    }

    /** Pulls every block often enough that the later rounds use prepared lists. */
    void assertPullsRepeatedly(Puller.Session session, Side from, Side to) throws Exception {
        for (int round = 0; round < 3; round++) {
            assertPulls(session, from, from.blocks(shuffled(), null), to, to.blocks(shuffled(), null), 0);
        }
    }

    @Override
    public void close() {
        destination.close();
        source.close();
        reachable.clear();
    }
}
