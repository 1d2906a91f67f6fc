package io.kvbridge.conformance;

import static io.kvbridge.conformance.OwnerProcess.NO_DEADLINE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Reason;
import io.kvbridge.View;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What has ended, or was only asked about, keeps no heap. Each test would need more than its JVM has if it did. */
class BoundedHeapTest {
    enum Kind {
        READ,
        PUSH,
        REQUEST
    }

    @Test
    void aSchedulerCanPollTheStagesOfAnOperationForEver() throws Exception {
        ChildProgram.check(ChildProgram.command(Polling.class, "-Xmx32m"));
    }

    @ParameterizedTest
    @EnumSource
    void settledOperationsDoNotPileUpForAFrozenPeer(Kind kind) throws Exception {
        ChildProgram.check(ChildProgram.command(FrozenPeer.class, "-Xmx48m").arguments(List.of(kind.name())));
    }

    private static long liveHeapBytes() {
        System.gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    }

    static final class Polling {
        private static final int POLLS = 500_000;

        public static void main(String[] arguments) throws IOException {
            try (Bridge bridge = Bridge.start(OwnerProcess.TCP.listen("127.0.0.1:0"))) {
                Lease lease = bridge.allocate(1, 64, 1).claim(0);
                Grant grant = bridge.grantRead(NO_DEADLINE, lease.view());
                List<Supplier<CompletionStage<?>>> stages =
                        List.of(lease::released, grant::verdict, grant::settled, grant::quarantined);
                long before = liveHeapBytes();
                for (int poll = 0; poll < POLLS; poll++) {
                    stages.forEach(stage ->
                            assertFalse(stage.get().toCompletableFuture().isDone()));
                }
                long kept = liveHeapBytes() - before;
                assertTrue(kept < POLLS, "polling kept " + kept + " bytes");

                lease.close();
                grant.cancel();
                assertEquals(
                        Reason.CANCELLED,
                        grant.verdict().toCompletableFuture().join().reason());
                lease.released().toCompletableFuture().join();
            }
        }

        private Polling() {}
    }

    static final class FrozenPeer {
        private static final int IN_FLIGHT = 500;
        private static final Set<Reason> ALLOWED = Set.of(Reason.CANCELLED, Reason.BUSY, Reason.PEER_LOST);
        /** Each operation has a text of its own, which makes its frame large, so that few would fill the heap. */
        private static String text() {
            return "t".repeat(1000);
        }

        private static Options tagged() {
            return NO_DEADLINE.layout(text());
        }

        public static void main(String[] arguments) throws IOException {
            Kind kind = Kind.valueOf(arguments[0]);
            try (OwnerProcess owner = new OwnerProcess();
                    Bridge bridge = Bridge.start(OwnerProcess.TCP)) {
                View slots = bridge.allocate(1, OwnerProcess.BLOCK_BYTES, IN_FLIGHT)
                        .lease(IN_FLIGHT)
                        .orElseThrow()
                        .view();
                assertEquals(
                        Reason.NONE,
                        bridge.read(owner.readable, NO_DEADLINE, slots.blocks(0))
                                .await()
                                .reason());
                owner.jvm.freeze();
                for (int batch = 0; batch < 160; batch++) {
                    List<Operation> operations = IntStream.range(0, IN_FLIGHT)
                            .mapToObj(slot -> switch (kind) {
                                case READ -> bridge.read(owner.readable, tagged(), slots.blocks(slot));
                                case PUSH -> bridge.write(owner.writable, tagged(), slots.blocks(slot));
                                case REQUEST -> bridge.request(owner.readable.address(), text(), NO_DEADLINE);
                            })
                            .toList();
                    operations.forEach(Operation::cancel);
                    operations.forEach(
                            each -> assertTrue(ALLOWED.contains(each.await().reason()), each::toString));
                }
                owner.jvm.thaw();
                assertTrue(
                        CaseRun.waitFor(
                                Duration.ofMinutes(1),
                                () -> bridge.read(owner.readable, slots.blocks(0))
                                        .await()
                                        .succeeded()),
                        "no read succeeds after the peer has woken");
                assertTrue(bridge.healthy());
            }
        }

        private FrozenPeer() {}
    }
}
