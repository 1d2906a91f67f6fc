package io.kvbridge.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.kvbridge.Bridge;
import io.kvbridge.Settings;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Bridges with two addresses each: on loopback, and on two wires between namespaces, either of which can be cut.
 */
@Timeout(300)
class SeveralAddressesTest {
    private static final Side TWO_LOOPBACKS = Side.host().listenOn("127.0.0.1,127.0.0.2");

    @TestFactory
    Stream<DynamicTest> twoAddressesConform() {
        Subject subject = Subject.of("tcp")
                .source(TWO_LOOPBACKS)
                .destination(TWO_LOOPBACKS)
                .sizeScale(0.125);
        String[] slice = {
            "*.every-byte-*",
            "*-cancels.mid-copy",
            "*.broken-path-*",
            "*-closes.*",
            "*-freezes.peer-cancels",
            "read.source-is-killed.*"
        };
        return Suite.cases(subject, Boolean.getBoolean("net.all-cases") ? new String[] {"*"} : slice)
                .map(each -> dynamicTest(each.name(), each::check));
    }

    private static Subject onBothWires(Namespaces wires) {
        return Subject.of("tcp")
                .source(wires.sideOnBothWires(Role.SOURCE))
                .destination(wires.sideOnBothWires(Role.DESTINATION))
                .option("address-timeout-millis", "800");
    }

    /** Hands off until one handoff has put a tenth of its bytes on each wire. */
    private static void awaitStriping(CaseRun run, Mode mode, Namespaces wires) {
        run.eventually("both wires carry a handoff", () -> {
            long[] before = IntStream.range(0, Namespaces.WIRES)
                    .mapToLong(wire -> wires.bytesReceived(Role.DESTINATION, wire))
                    .toArray();
            Handoff handoff = new Handoff(run, mode);
            handoff.start();
            handoff.succeed();
            return IntStream.range(0, Namespaces.WIRES)
                    .allMatch(wire -> wires.bytesReceived(Role.DESTINATION, wire) - before[wire] > run.bytes() / 10);
        });
    }

    /** The first cut takes the address in the ticket, and with it the link's first connection. */
    @ParameterizedTest
    @EnumSource
    void aCopyEndsIntactWhenEitherWireIsCutAndAHealedWireIsUsedAgain(Mode mode) {
        assumeTrue(Namespaces.possible(), "this needs root, iproute2 and nftables");
        try (Namespaces wires = new Namespaces();
                Suite suite = new Suite(onBothWires(wires).sizeScale(0.5))) {
            suite.run(new Case("cut-one-wire", run -> {
                        for (int wire = 0; wire < Namespaces.WIRES; wire++) {
                            awaitStriping(run, mode, wires);
                            Handoff handoff = new Handoff(run, mode);
                            handoff.startAndHold();
                            wires.cut(wire);
                            run.resumeAll();
                            handoff.succeed();
                            run.verifyPath(mode);
                            wires.heal();
                        }
                        awaitStriping(run, mode, wires);
                    }))
                    .check();
        }
    }

    @Test
    void aCopyHangsOnACutWireIfNothingNoticesTheSilence(@TempDir Path classes) {
        assumeTrue(Namespaces.possible(), "this needs root, iproute2 and nftables");
        Mutant deaf = new Mutant(classes).empty("internal.route.ControlChannel", "check");
        try (Namespaces wires = new Namespaces();
                Suite suite = new Suite(deaf.of(onBothWires(wires).sizeScale(0.5)))) {
            suite.run(new Case("cut-unnoticed", run -> {
                        awaitStriping(run, Mode.READ, wires);
                        Handoff handoff = new Handoff(run, Mode.READ);
                        handoff.startAndHold();
                        wires.cut(1);
                        run.resumeAll();
                        assertFalse(CaseRun.waitFor(
                                Duration.ofSeconds(2),
                                () -> handoff.operation(Role.DESTINATION).poll().isPresent()));
                        wires.heal();
                        handoff.succeed();
                    }))
                    .check();
        }
    }

    @Test
    void eachRequestIsAnsweredOnceThoughBothConnectionsCarryIt() throws IOException {
        AtomicInteger answered = new AtomicInteger();
        Settings owners = Settings.defaults().listen("127.0.0.1:0, 127.0.0.2:0").onRequest(message -> {
            answered.incrementAndGet();
            return message;
        });
        try (Bridge owner = Bridge.start(owners);
                Bridge holder = Bridge.start(Settings.defaults())) {
            String address = owner.address().orElseThrow();
            assertTrue(address.matches("127\\.0\\.0\\.1:\\d+"), address);
            List<io.kvbridge.Request> requests = IntStream.range(0, 1000)
                    .mapToObj(i -> holder.request(address, "n" + i, InProcessPair.PATIENT))
                    .toList();
            for (int i = 0; i < requests.size(); i++) {
                assertEquals("", requests.get(i).await().detail());
                assertEquals("n" + i, requests.get(i).reply().orElseThrow());
            }
            assertEquals(requests.size(), answered.get());
        }
    }

    @Test
    void anAddressThatIsDeadOrLeadsToAnotherBridgeIsLeftOut() throws IOException {
        try (Bridge other = Bridge.start(Settings.defaults().listen("127.0.0.1:0"))) {
            Settings owner = Settings.defaults()
                    .paths("tcp")
                    .listen("127.0.0.1:0")
                    .advertise("127.0.0.1:0,127.0.0.2:0," + other.address().orElseThrow());
            try (InProcessPair pair = new InProcessPair(Mode.READ, owner, Settings.defaults())) {
                pair.start(8 << 20).checkSucceeds();
                pair.start(8 << 20).checkSucceeds();
            }
        }
    }

    @Test
    void aListThatIsTooLongOrHasAGapIsRefused() {
        assertTrue(assertThrows(
                        IllegalArgumentException.class,
                        () -> Settings.defaults().listen("a:1,".repeat(8) + "a:1"))
                .getMessage()
                .contains("at most 8"));
        assertThrows(IllegalArgumentException.class, () -> Settings.defaults().listen("a:1,"));
        assertThrows(IllegalArgumentException.class, () -> Settings.defaults().advertise("a:1,0.0.0.0:1"));
    }
}
