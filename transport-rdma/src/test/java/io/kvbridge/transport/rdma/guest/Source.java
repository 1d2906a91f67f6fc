package io.kvbridge.transport.rdma.guest;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.Request;
import io.kvbridge.Ticket;
import io.kvbridge.conformance.ChildJvm;
import io.kvbridge.conformance.JvmCommand;
import java.io.IOException;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The source's process, and the reader's handle on it. It reuses a block the moment that it is released. */
final class Source implements AutoCloseable {
    private static final int SIGCONT = 18;
    private static final int SIGSTOP = 19;
    private static final MethodHandle KILL = Linker.nativeLinker()
            .downcallHandle(
                    Linker.nativeLinker().defaultLookup().findOrThrow("kill"),
                    FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_INT));

    private final ChildJvm child;
    private final String address;
    private long prompts;

    /** A prompt that can be read. */
    record Granted(Prompt prompt, Ticket ticket) {}

    Source() throws IOException {
        child = ChildJvm.start(JvmCommand.of(Server.class)
                .flags(Guest.JVM_FLAGS)
                .arguments(List.of(Long.toString(ProcessHandle.current().pid())))
                .builder());
        address = Objects.requireNonNull(
                child.process().inputReader(StandardCharsets.UTF_8).readLine(), "the source did not start");
    }

    Granted grant(Bridge reader, int bytes, Duration timeout) {
        Prompt prompt = new Prompt(++prompts, bytes);
        return new Granted(
                prompt, Ticket.decode(ask(reader, "grant " + prompt.number() + " " + bytes + " " + timeout)));
    }

    /** Returns once the source has its last prompt's block back, and has written over it. */
    void revoke(Bridge reader) {
        ask(reader, "revoke");
    }

    /** The same, with this process frozen from before the revocation until after the block is written over. */
    void revokeWhileReaderIsFrozen(Bridge reader) {
        ask(reader, "freeze-and-revoke");
    }

    /** Unlike {@link ChildJvm#freeze} it starts no process, which here takes longer than a copy. */
    void freeze(boolean frozen) {
        signal(child.process().pid(), frozen ? SIGSTOP : SIGCONT);
    }

    /** A reusable grant of a pool of its own. */
    Ticket grantPool(Bridge reader, int blocks, int blockBytes) {
        return Ticket.decode(ask(reader, "pool " + blocks + " " + blockBytes));
    }

    @Override
    public void close() {
        child.close();
    }

    private String ask(Bridge reader, String message) {
        Request request = reader.request(address, message, Options.within(Guest.PATIENCE));
        Outcome outcome = request.await();
        return request.reply().orElseThrow(() -> new AssertionError(message + ": " + outcome));
    }

    private static void signal(long pid, int signal) {
        try {
            Guest.check((int) KILL.invokeExact((int) pid, signal) == 0, "cannot signal " + pid);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    /** The child's side. */
    static final class Server {
        private final long readerPid;
        private final Bridge bridge;
        private final Map<Integer, Pool> pools = new HashMap<>();
        private Grant last;
        private CompletableFuture<Void> reused = CompletableFuture.completedFuture(null);

        private Server(long readerPid) throws IOException {
            this.readerPid = readerPid;
            bridge = Bridge.start(Guest.settings(Guest.SOURCE_DEVICES)
                    .listen("127.0.0.1:0")
                    .grace(Duration.ofMillis(5))
                    .onRequest(this::answer));
        }

        public static void main(String[] arguments) throws IOException {
            System.out.println(
                    new Server(Long.parseLong(arguments[0])).bridge.address().orElseThrow());
            new CompletableFuture<Void>().join();
        }

        private synchronized String answer(String message) {
            String[] words = message.split(" ", -1);
            switch (words[0]) {
                case "grant" -> {
                    return grant(
                            new Prompt(Long.parseLong(words[1]), Integer.parseInt(words[2])), Duration.parse(words[3]));
                }
                case "pool" -> {
                    int blocks = Integer.parseInt(words[1]);
                    Lease all = bridge.allocate(1, Long.parseLong(words[2]), blocks)
                            .lease(blocks)
                            .orElseThrow();
                    return bridge.grantRead(Options.within(Duration.ofHours(1)).reusable(), all.view())
                            .ticket()
                            .encode();
                }
                case "freeze-and-revoke" -> {
                    signal(readerPid, SIGSTOP);
                    try {
                        revoke();
                    } finally {
                        signal(readerPid, SIGCONT);
                    }
                }
                default -> revoke();
            }
            return "";
        }

        private String grant(Prompt prompt, Duration timeout) {
            revoke();
            Pool pool = pools.computeIfAbsent(prompt.bytes(), bytes -> bridge.allocate(1, bytes, 1));
            MemorySegment block = pool.block(0, 0);
            try (Lease lease = pool.claim(0)) {
                prompt.write(block);
                reused = lease.released()
                        .thenRun(() -> block.fill(Prompt.MARKER))
                        .toCompletableFuture();
                last = bridge.grantRead(Options.within(timeout), lease.view());
                return last.ticket().encode();
            }
        }

        private void revoke() {
            if (last != null) {
                last.cancel();
            }
            reused.orTimeout(Guest.PATIENCE.toSeconds(), TimeUnit.SECONDS).join();
        }
    }
}
