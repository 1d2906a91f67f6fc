package io.kvbridge.transport.local;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Gate;
import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.Reason;
import io.kvbridge.Settings;
import io.kvbridge.Transfer;
import io.kvbridge.UnavailableException;
import io.kvbridge.spi.Instrumented;
import io.kvbridge.spi.Line;
import io.kvbridge.spi.Pipe;
import io.kvbridge.spi.PipeTransport;
import io.kvbridge.spi.ProcessIdentity;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@EnabledOnOs(OS.LINUX)
@Timeout(120)
class LocalPathsTest {
    private static final Pattern RING = Pattern.compile("memfd:kvbridge-(?!pool)");
    private static final Options SOON = Options.within(Duration.ofSeconds(60));

    static boolean ptraceIsUnrestricted() throws IOException {
        Path scope = Path.of("/proc/sys/kernel/yama/ptrace_scope");
        return !Files.exists(scope) || Files.readString(scope).strip().equals("0");
    }

    private static Outcome copy(Bridge owner, Bridge holder, long blockBytes, int blocks, Options options) {
        Pool source = owner.allocate(1, blockBytes, 2 * blocks);
        Pool destination = holder.allocate(1, blockBytes, blocks);
        try (Lease there =
                        source.claim(IntStream.range(0, blocks).map(i -> 2 * i).toArray());
                Lease here = destination.lease(blocks).orElseThrow()) {
            IntStream.range(0, blocks).forEach(i -> source.block(0, 2 * i).fill((byte) (i % 251 + 1)));
            Outcome outcome = holder.read(owner.grantRead(SOON, there.view()).ticket(), options, here.view())
                    .await();
            for (int i = 0; i < blocks && outcome.succeeded(); i++) {
                assertEquals(-1, source.block(0, 2 * i).mismatch(destination.block(0, i)));
            }
            return outcome;
        }
    }

    @ParameterizedTest
    @CsvSource({
        "256, 40000, local, local/shared",
        "65536, 2, local, local/ring",
        "65536, 200, local, local/shared",
        "65536, 200, local/cma, local/cma",
        "64, 8, local/shared, local/shared+packed",
        "256, 40000, local/cma, local/cma+packed"
    })
    void thePathFollowsTheSizeOfTheCopyUnlessOneIsRequired(long blockBytes, int blocks, String required, String used)
            throws IOException {
        org.junit.jupiter.api.Assumptions.assumeTrue(ptraceIsUnrestricted());
        try (Bridge owner = Bridge.start(Settings.defaults().listen("127.0.0.1:0"));
                Bridge holder = Bridge.start(Settings.defaults())) {
            Outcome outcome = copy(owner, holder, blockBytes, blocks, SOON.requirePath(required));
            assertTrue(outcome.succeeded(), outcome::toString);
            assertEquals(used, outcome.path());
        }
    }

    @Test
    void longRunsTakeTheRingWhereTheOwnerAllowsNothingElse() throws IOException {
        try (Bridge owner =
                        Bridge.start(Settings.defaults().listen("127.0.0.1:0").paths("local/ring"));
                Bridge holder = Bridge.start(Settings.defaults())) {
            assertEquals("local/ring", copy(owner, holder, 65536, 200, SOON).path());
        }
    }

    @Test
    void sharedMemoryHasNoNameAndNoOpenDescriptorOnceBothEndsHaveIt() throws IOException {
        try (Bridge owner = Bridge.start(Settings.defaults().listen("127.0.0.1:0"));
                Bridge holder = Bridge.start(Settings.defaults())) {
            assertEquals("local/ring", copy(owner, holder, 64, 1, SOON).path());
            assertFalse(ringMappings().isEmpty());
            assertTrue(ringMappings().stream().allMatch(line -> line.endsWith("(deleted)")));
            try (var descriptors = Files.list(Path.of("/proc/self/fd"))) {
                assertFalse(descriptors.anyMatch(LocalPathsTest::isRing));
            }
        }
        assertEquals(List.of(), ringMappings());
    }

    static List<String> ringMappings() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/maps")).stream()
                .filter(line -> RING.matcher(line).find())
                .toList();
    }

    static boolean isRing(Path descriptor) {
        try {
            return RING.matcher(Files.readSymbolicLink(descriptor).toString()).find();
        } catch (IOException closedMeanwhile) {
            return false;
        }
    }

    @Test
    void aPeerOnAnotherHostOrInAnotherPidNamespaceIsNamedAsSuch() throws IOException {
        ProcessIdentity own = SameHost.identity();
        byte[] remote = new ProcessIdentity("elsewhere", own.pidNamespace(), own.pid(), "x").encode();
        byte[] contained = new ProcessIdentity(own.host(), "pid:[1]", own.pid(), "x").encode();
        assertTrue(assertThrows(UnavailableException.class, () -> SameHost.pidOf(own, remote))
                .getMessage()
                .contains("another host"));
        assertTrue(assertThrows(UnavailableException.class, () -> SameHost.pidOf(own, contained))
                .getMessage()
                .contains("PID namespace"));
    }

    @Test
    void aDescriptorThatIsNotTheOfferedRingIsNeverMapped() throws IOException {
        try (SharedFile offered = SharedFile.create(4096);
                SharedFile other = SharedFile.create(4096)) {
            ByteBuffer mixed = ByteBuffer.wrap(offered.offer()).put(0, other.offer(), 0, Integer.BYTES);
            assertThrows(
                    IOException.class,
                    () -> SharedFile.open(ProcessHandle.current().pid(), mixed, 4096));
        }
    }

    @Test
    void aPeerThatCorruptsTheRingGetsAFailureAndNoCrash() throws Exception {
        ConcurrentLinkedQueue<RingPipe> expressPipes = new ConcurrentLinkedQueue<>();
        Settings watched = ((Instrumented)
                        Settings.defaults().paths("local/ring").option("max-retries", "0"))
                .wrapTransports(ring -> new PipeTransport() {
                    @Override
                    public Pipe open(Line line, boolean dialer, boolean bulk) throws IOException {
                        RingPipe pipe = (RingPipe) ((PipeTransport) ring).open(line, dialer, bulk);
                        if (!bulk) {
                            expressPipes.add(pipe);
                        }
                        return pipe;
                    }

                    @Override
                    public String description() {
                        return ring.description();
                    }

                    @Override
                    public void close() {
                        ring.close();
                    }
                });
        try (Bridge owner = Bridge.start(Settings.defaults().listen("127.0.0.1:0"));
                Bridge holder = Bridge.start(watched);
                Lease there = owner.allocate(1, 64, 1).claim(0);
                Lease here = holder.allocate(1, 64, 1).claim(0)) {
            assertTrue(copy(owner, holder, 64, 1, SOON).succeeded());
            Grant never = owner.grantRead(SOON, there.view().after(Gate.of(new CompletableFuture<>())));
            try (Transfer transfer = holder.open(never.ticket(), SOON)) {
                assertTrue(transfer.copy(transfer.part(0).blocks(), here.view().blocks())
                        .await()
                        .succeeded());
                Operation waiting = transfer.copy(transfer.part(0), here.view());
                MemorySegment counts = expressPipes.element().memory();
                // The owner's counts in both rings. The next request makes the holder look at them.
                counts.set(ValueLayout.JAVA_LONG, Ring.COUNTS_BYTES + Ring.COUNTS_BYTES / 2, Long.MIN_VALUE / 2);
                counts.set(ValueLayout.JAVA_LONG, 0, Long.MAX_VALUE / 2);
                transfer.copy(
                        transfer.part(0).bytes(0, 8),
                        holder.allocate(1, 8, 1).claim(0).view());

                Outcome outcome = waiting.await();
                assertEquals(Reason.PATH_FAILED, outcome.reason(), outcome::toString);
                assertTrue(outcome.detail().contains("corrupted"), outcome::toString);
            }
            assertTrue(copy(owner, holder, 64, 1, SOON).succeeded());
        }
    }
}
