package io.kvbridge.store;

import static io.kvbridge.store.TestClient.PATIENT;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Options;
import io.kvbridge.conformance.ChildJvm;
import io.kvbridge.conformance.JvmCommand;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Two nodes with real disks and two clients, each a process, under eviction pressure. They are frozen past their
 * deadlines and killed, and the nodes' files are damaged. {@code -Dfaults=10000} is the long run.
 */
class FaultSoakTest {
    private static final String HITS = "prompts that hit";
    private static final int FAULTS_PER_CHECK = 200;

    @TempDir
    private Path folder;

    private final Map<String, Long> seen = new ConcurrentHashMap<>();

    private void count(String what) {
        seen.merge(what, 1L, Long::sum);
    }

    private void awaitHits(int more) {
        long wanted = seen.getOrDefault(HITS, 0L) + more;
        TestClient.eventually(() -> seen.getOrDefault(HITS, 0L) >= wanted, () -> "the store has stopped hitting");
    }

    private final class Victim implements AutoCloseable {
        final List<String> arguments;
        final boolean isNode;
        ChildJvm child;

        Victim(String... arguments) throws IOException {
            this.arguments = new ArrayList<>(List.of(arguments));
            isNode = arguments[0].equals("node");
            start();
        }

        void start() throws IOException {
            child = ChildJvm.start(JvmCommand.of(SoakProcess.class)
                    .arguments(arguments)
                    .flags(List.of(
                            "-XX:TieredStopAtLevel=1",
                            "-XX:+UseSerialGC",
                            "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"))
                    .builder());
            Process process = child.process();
            if (isNode) {
                arguments.set(
                        1,
                        Objects.requireNonNull(
                                process.inputReader(StandardCharsets.UTF_8).readLine(), "the node did not start"));
            } else {
                Thread.ofPlatform().daemon().start(() -> countHits(process));
            }
        }

        private void countHits(Process process) {
            try {
                while (process.getInputStream().read() >= 0) {
                    count(HITS);
                }
            } catch (IOException killed) {
                count("streams closed by a kill");
            }
        }

        void assertAlive() {
            assertTrue(
                    child.process().isAlive(),
                    "a process ended by itself: a wrong byte or a crash, as its output says");
        }

        void strike(Random random) throws IOException, InterruptedException {
            // A fault is worth most when it strikes a store that is moving bytes.
            awaitHits(3);
            assertAlive();
            int choice = random.nextInt(100);
            if (choice < 3) {
                child.kill();
                start();
                count(arguments.getFirst() + " killed");
            } else if (isNode && choice < 35 && damage(Path.of(arguments.get(2)), random)) {
                count("file damaged");
            } else {
                child.freeze();
                Thread.sleep(random.nextLong(4 * SoakProcess.TIMEOUT.toMillis()));
                child.thaw();
                count(arguments.getFirst() + " frozen");
            }
        }

        @Override
        public void close() {
            child.kill();
        }
    }

    private static boolean damage(Path disk, Random random) throws IOException {
        List<Path> files;
        try (Stream<Path> all = Files.list(disk)) {
            files = all.filter(file -> file.toFile().length() > SoakProcess.ENTRY_BYTES)
                    .toList();
        }
        if (files.isEmpty()) {
            return false;
        }
        Path file = files.get(random.nextInt(files.size()));
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
            long place = random.nextLong(channel.size() + 1);
            switch (random.nextInt(10)) {
                case 0 -> channel.truncate(place);
                case 1 -> Files.delete(file);
                case 2 -> channel.write(ByteBuffer.allocate(SoakProcess.ENTRY_BYTES), place);
                default -> channel.write(ByteBuffer.wrap(new byte[] {(byte) random.nextInt()}), place);
            }
            return true;
        } catch (NoSuchFileException evicted) {
            return false;
        }
    }

    @Test
    void noFaultGivesAWrongByteOrLeaksAnEntry() throws IOException {
        try (Victim first = new Victim(
                        "node", "127.0.0.1:0", folder.resolve("first").toString());
                Victim second = new Victim(
                        "node", "127.0.0.1:0", folder.resolve("second").toString());
                Victim overTcp = new Victim("client", "tcp", first.arguments.get(1), second.arguments.get(1));
                Victim onHost = new Victim("client", "local", first.arguments.get(1), second.arguments.get(1));
                TestClient observer = new TestClient(Members.of(first.arguments.get(1)), PATIENT, Options.defaults())) {
            List<Victim> victims = List.of(first, second, overTcp, onHost);

            for (int left = Integer.getInteger("faults", 60); left > 0; left -= FAULTS_PER_CHECK) {
                AtomicInteger round = new AtomicInteger(Math.min(left, FAULTS_PER_CHECK));
                victims.stream()
                        .map(victim -> CompletableFuture.runAsync(
                                () -> strikeUntilNoneLeft(victim, round), Thread::startVirtualThread))
                        .toList()
                        .forEach(CompletableFuture::join);
                overTcp.child.freeze();
                onHost.child.freeze();
                assertNothingLeaked(observer, first.arguments.get(1));
                assertNothingLeaked(observer, second.arguments.get(1));
                overTcp.child.thaw();
                onHost.child.thaw();
            }
            awaitHits(10);
            victims.forEach(Victim::assertAlive);
            System.out.println(new TreeMap<>(seen));
        }
    }

    private static void strikeUntilNoneLeft(Victim victim, AtomicInteger left) {
        try {
            for (Random random = new Random(); left.getAndDecrement() > 0; ) {
                victim.strike(random);
            }
        } catch (IOException | InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    /** The clients are frozen, so the node must get everything back without their help. */
    private void assertNothingLeaked(TestClient observer, String address) {
        Map<String, Long> figures = new TreeMap<>();
        TestClient.eventually(
                () -> {
                    NodeStatus status = observer.store.status(address, PATIENT);
                    if (!status.await().succeeded()) {
                        return false;
                    }
                    figures.putAll(status.figures());
                    return Stream.of("heldEntries", "fillingEntries", "holds", "diskBacklogBytes")
                                    .allMatch(name -> figures.get(name) == 0)
                            && figures.get("memoryBytes") == figures.get("entries") * SoakProcess.ENTRY_BYTES;
                },
                () -> "leaked: " + figures);
        assertEquals(1, figures.get("healthy"));
        Stream.of("failedGetsTotal", "failedPutsTotal", "diskHitsTotal", "diskDamagedEntriesTotal")
                .forEach(name ->
                        seen.merge("most " + name + " in one node's life", figures.getOrDefault(name, 0L), Math::max));
    }
}
