package io.kvbridge.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.kvbridge.Bridge;
import io.kvbridge.Settings;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

class ConformanceTest {
    private static Stream<DynamicTest> conforms(Subject subject, String... patterns) {
        return Suite.cases(subject, patterns).map(c -> dynamicTest(c.name(), c::check));
    }

    @TestFactory
    Stream<DynamicTest> tcp() {
        return conforms(Subject.of("tcp"));
    }

    @TestFactory
    Stream<DynamicTest> tcpWithFiveIoThreads() {
        return conforms(Subject.of("tcp").sizeScale(0.125).option("io-threads", "5"));
    }

    @TestFactory
    Stream<DynamicTest> aPuller() {
        return conforms(Subject.of(SocketPuller.PATH).sizeScale(0.125));
    }

    @TestFactory
    Stream<DynamicTest> aPullerWhoseSourceCannotStopAReader() {
        return conforms(
                Subject.of(SocketPuller.PATH).sizeScale(0.125).option(SocketPuller.STOPS_READERS, "false"),
                "*.source-*.mid-copy",
                "*.source-holds-*",
                "*.reader-that-wakes-late-*",
                "*-freezes.peer-cancels",
                "read.destination-is-killed.*");
    }

    @Test
    void aShortSoakHolds() {
        for (String path : List.of("tcp", SocketPuller.PATH)) {
            try (Suite suite = new Suite(Subject.of(path).sizeScale(0.125))) {
                String detail = suite.soak(60, 1).check().detail();
                assertTrue(detail.startsWith("60 faults") && detail.contains("freeze"), detail);
            }
        }
    }

    @Test
    void nothingGrowsOverManyTransfers() {
        try (Suite suite = new Suite(Subject.of("tcp"))) {
            String detail = suite.flatness(100_000).check().detail();
            assertTrue(detail.contains("of 100000 transfers") && detail.contains("heap bytes"), detail);
        }
    }

    @Test
    void aSideCanRunOnAnotherNode() throws IOException {
        String secret = "a secret for this test alone";
        try (PeerHost host = new PeerHost(Side.host(), secret);
                Bridge node = Bridge.start(
                        Settings.defaults().listen("127.0.0.1:0").secret(secret).onRequest(host))) {
            Subject subject =
                    Subject.of("tcp").sizeScale(0.125).peer(node.address().orElseThrow(), secret);
            try (Suite suite = new Suite(subject)) {
                for (String name : Suite.names(
                        "*.destination-freezes.peer-cancels", "push.destination-is-killed.*", "process.*")) {
                    assertEquals(Set.of("tcp"), suite.run(name).check().paths());
                }
            }
            try (Suite suite = new Suite(subject.peer(node.address().orElseThrow(), "another secret than that"))) {
                CaseResult refused = suite.start();
                assertEquals(CaseResult.Status.FAIL, refused.status());
                assertTrue(refused.detail().contains("UNAUTHENTICATED"), refused.detail());
            }
        }
    }

    @Test
    void anAbsentDeviceIsNoPass() {
        try (Suite suite = new Suite(Subject.of("tcp").gpu("cuda", 0))) {
            CaseResult result = suite.start();
            assertEquals(CaseResult.Status.NOT_RUN_HARDWARE, result.status(), result.detail());
            assertThrows(AssertionError.class, result::check);
        }
    }
}
