package io.kvbridge.transport.rdma;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Two pullers, and a session between them that is set up as the core does it. */
final class Pair {
    final Puller source;
    final Puller reader;
    final List<String> sourceBroken = new CopyOnWriteArrayList<>();
    final List<String> readerBroken = new CopyOnWriteArrayList<>();
    Puller.Session serving;
    Puller.Session reading;

    private final Map<Memory, Puller.Registration> registered = new HashMap<>();

    Pair(Puller source, Puller reader) throws IOException {
        this.source = source;
        this.reader = reader;
        connect();
    }

    static Map<String, String> options(String... options) {
        return Stream.of(options)
                .map(option -> option.split("=", 2))
                .collect(Collectors.toMap(option -> "rdma." + option[0], option -> option[1]));
    }

    /** Closes the session, if there is one, and makes a fresh one. */
    void connect() throws IOException {
        open();
        serving.connect(reading.address());
        reading.connect(serving.address());
    }

    /** The same, but neither end is connected. */
    void open() throws IOException {
        if (reading != null) {
            close(reading);
            close(serving);
            sourceBroken.clear();
            readerBroken.clear();
        }
        serving = source.open(false, sourceBroken::add);
        reading = reader.open(true, readerBroken::add);
    }

    static void close(Puller.Session session) {
        AtomicBoolean stopped = new AtomicBoolean();
        session.close(() -> stopped.set(true));
        Await.until("the queue pairs are destroyed", stopped::get);
    }

    Heard pull(Runs from, Runs to) throws IOException {
        return pull(from, registration(source, from.memory()).key(), to);
    }

    Heard pull(Runs from, byte[] key, Runs to) throws IOException {
        Heard heard = new Heard();
        RunPairs pairs = new RunPairs(from.cursor(0), to.cursor(0), from.bytes());
        heard.cancel = reading.pull(pairs, key, registration(reader, to.memory()), heard);
        return heard;
    }

    void assertCopies(Runs from, Runs to) throws IOException {
        assertNull(pull(from, to).awaitStop());
        assertArrayEquals(Blocks.contents(from), Blocks.contents(to));
    }

    /** Copies 4 MiB of host memory in 256 runs. */
    void assertCopies() throws IOException {
        assertCopies(
                new Blocks(Blocks.HOST, 2, 128, 16384).random().backwards(),
                new Blocks(Blocks.HOST, 2, 128, 16384).backwards());
    }

    /** Returns once the reader's I/O thread has done what it was asked before, and has polled since. */
    void awaitIoThread() throws IOException {
        Runs none = new Blocks(Blocks.HOST, 1, 1, 64).runs(new int[0], null);
        for (int i = 0; i < 3; i++) {
            pull(none, none).awaitStop();
        }
    }

    Puller.Registration registration(Puller puller, Memory memory) throws IOException {
        if (!registered.containsKey(memory)) {
            registered.put(memory, puller.register(memory));
        }
        return registered.get(memory);
    }
}
