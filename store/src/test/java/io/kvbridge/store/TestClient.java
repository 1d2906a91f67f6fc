package io.kvbridge.store;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.Request;
import io.kvbridge.Settings;
import io.kvbridge.store.internal.wire.Granted;
import io.kvbridge.store.internal.wire.Question;
import io.kvbridge.store.spi.Entry;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** A client whose entries' bytes follow from their ids, and which checks every byte that it gets. */
final class TestClient implements AutoCloseable {
    static final int ENTRY_BYTES = 4096;
    static final Duration PATIENT = Duration.ofMinutes(1);
    static final Namespace NAMESPACE = Namespace.of("test", 16, ENTRY_BYTES);

    final Bridge bridge;
    final StoreClient store;
    private final Map<Long, Pool> pools = new ConcurrentHashMap<>();

    /** Some entries of a prompt. */
    record Prompt(Keys keys, List<Long> ids) {
        static Prompt of(Namespace namespace, List<Long> ids) {
            return new Prompt(
                    namespace.keysOfHashes(ids.stream()
                            .map(id ->
                                    ByteBuffer.allocate(Long.BYTES).putLong(id).array())
                            .toList()),
                    ids);
        }

        /** Prompts with different numbers share nothing. */
        static Prompt of(Namespace namespace, int number, int entries) {
            return of(
                    namespace,
                    LongStream.range(0, entries)
                            .map(entry -> ((long) number << 32) + entry)
                            .boxed()
                            .toList());
        }

        static Prompt of(int number, int entries) {
            return of(NAMESPACE, number, entries);
        }

        Prompt range(int from, int to) {
            return new Prompt(keys.range(from, to), ids.subList(from, to));
        }

        List<Entry> entries() {
            return IntStream.range(0, keys.count()).mapToObj(keys.stretch::get).toList();
        }
    }

    TestClient(TestNode... nodes) {
        this(
                Members.of(Stream.of(nodes).map(node -> node.address).toArray(String[]::new)),
                PATIENT,
                Options.defaults());
    }

    TestClient(Members members, Duration answerTimeout, Options copies) {
        bridge = start(Settings.defaults().grace(Duration.ofMillis(50)));
        store = StoreClient.of(bridge, members, answerTimeout, copies);
    }

    static Bridge start(Settings settings) {
        try {
            return Bridge.start(settings);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static MemorySegment content(long id, long bytes) {
        byte[] content = new byte[(int) bytes];
        new SplittableRandom(id).nextBytes(content);
        return MemorySegment.ofArray(content);
    }

    /** Blocks for a prompt's entries, which hold their bytes or zeros. */
    Lease blocks(Prompt prompt, boolean filled) {
        Pool pool = pools.computeIfAbsent(
                prompt.keys.entryBytes,
                bytes -> bridge.allocate(1, bytes, (int) Math.min(1 << 14, (256 << 20) / bytes)));
        Lease lease = pool.lease(prompt.ids.size()).orElseThrow();
        int[] blocks = lease.blocks();
        for (int i = 0; i < blocks.length; i++) {
            MemorySegment block = pool.block(0, blocks[i]).fill((byte) 0);
            if (filled) {
                block.copyFrom(content(prompt.ids.get(i), block.byteSize()));
            }
        }
        return lease;
    }

    static void assertHolds(Lease lease, int position, long id) {
        MemorySegment block = lease.pool().block(0, lease.blocks()[position]);
        assertEquals(-1, block.mismatch(content(id, block.byteSize())), "wrong bytes in a hit");
    }

    Batch put(Prompt prompt) {
        return put(prompt, PATIENT);
    }

    Batch put(Prompt prompt, Duration timeout) {
        try (Lease lease = blocks(prompt, true)) {
            Batch put = store.put(prompt.keys, lease.view(), timeout);
            put.await();
            return put;
        }
    }

    void store(Prompt prompt) {
        succeeds(put(prompt));
    }

    Batch get(Prompt prompt) {
        return get(prompt, PATIENT);
    }

    Batch get(Prompt prompt, Duration timeout) {
        try (Lease lease = blocks(prompt, false)) {
            Batch get = store.get(prompt.keys, lease.view(), timeout);
            get.await();
            IntStream.range(0, prompt.ids.size())
                    .filter(get::done)
                    .forEach(i -> assertHolds(lease, i, prompt.ids.get(i)));
            return get;
        }
    }

    Prefix lookup(Prompt prompt) {
        Prefix prefix = store.lookup(prompt.keys, PATIENT, PATIENT);
        prefix.await();
        return prefix;
    }

    int peek(Prompt prompt) {
        Prefix prefix = store.peek(prompt.keys, PATIENT);
        prefix.await();
        return prefix.length();
    }

    /** As an engine does: looks the prefix up, gets it, and puts the rest. Returns the hits. */
    int serve(Prompt prompt, Duration timeout) {
        int hits;
        try (Prefix prefix = store.lookup(prompt.keys, timeout, timeout)) {
            prefix.await();
            hits = get(prompt.range(0, prefix.length()), timeout).leading();
        }
        put(prompt.range(hits, prompt.ids.size()), timeout);
        return hits;
    }

    /** Asks a question and does nothing with the grant, as a client that stalls there. */
    Granted ask(TestNode node, Question question, int entries) {
        Request request = bridge.request(node.address, Question.SERVICE, question.encode(), Options.within(PATIENT));
        succeeds(request);
        return Granted.decode(request.replyBytes().orElseThrow(), entries);
    }

    static Outcome succeeds(Operation operation) {
        Outcome outcome = operation.await();
        assertTrue(outcome.succeeded(), outcome::toString);
        return outcome;
    }

    static void eventually(BooleanSupplier condition, Supplier<String> otherwise) {
        long start = System.nanoTime();
        while (!condition.getAsBoolean()) {
            assertTrue(System.nanoTime() - start < PATIENT.toNanos(), otherwise);
            LockSupport.parkNanos(1_000_000);
        }
    }

    @Override
    public void close() {
        store.close();
        bridge.close();
    }
}
