package io.kvbridge.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class ShortageTest {
    private static final Subject TCP = Subject.of("tcp").sizeScale(0.125);

    @TestFactory
    Stream<DynamicTest> everyCallOfAPipeMayThrow() {
        return Suite.cases(TCP, "links.*", "shortage.*").map(c -> dynamicTest(c.name(), c::check));
    }

    @ParameterizedTest
    @EnumSource(names = {"THREADS", "DESCRIPTORS"})
    void aShortageAtANewJvmsFirstUseBreaksNothingForGood(Shortage kind) {
        try (Suite suite = new Suite(Collector.SERIAL.applyTo(TCP))) {
            assertEquals(
                    "shortages: 2 {went on=2}",
                    suite.shortageAtFirstUse(kind, 1).check().detail());
        }
    }

    @ParameterizedTest
    @CsvSource({"HEAP, SERIAL", "HEAP, G1", "HEAP, Z", "DESCRIPTORS, SERIAL", "THREADS, SERIAL", "NATIVE_MEMORY, SERIAL"
    })
    void realShortagesBreakNoRule(Shortage kind, Collector collector) {
        try (Suite suite = new Suite(collector.applyTo(TCP))) {
            String detail = suite.shortageSoak(kind, 4, 1).check().detail();
            assertTrue(detail.contains("shortages: 4 "), detail);
        }
    }
}
