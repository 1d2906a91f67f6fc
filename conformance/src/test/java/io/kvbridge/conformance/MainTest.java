package io.kvbridge.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MainTest {
    private final ByteArrayOutputStream printed = new ByteArrayOutputStream();

    private int run(String words) {
        PrintStream out = new PrintStream(printed, true, StandardCharsets.UTF_8);
        return Main.run(List.of(words.split(" ")), out, out);
    }

    private List<String> lines() {
        return printed.toString(StandardCharsets.UTF_8).lines().toList();
    }

    @ParameterizedTest
    @CsvSource({
        "--sook 5, there is no option --sook",
        "--soak, --soak needs a value",
        "--soak many, '--soak takes a number, not many'",
        "--soak 0, must be at least 1",
        "--run-short heap, KIND=TIMES",
        "--run-short heap=0, KIND=TIMES",
        "--run-short disk=5, 'native-memory, threads, heap], not disk'",
        "--first-use injected, not injected",
        "--collector cms, '[serial, g1, z], not cms'",
        "--run-short heap=1 --peer 127.0.0.1:1, leave out --peer",
        "--option x, NAME=VALUE",
        "--source CUDA:x, such as host or cuda:0",
        "--size-scale NaN, the size scale",
        "read.nothing*, no conformance case is named read.nothing*"
    })
    void badUsageIsOneLineThatNamesTheCause(String words, String cause) {
        assertEquals(2, run(words));
        assertEquals(1, lines().size());
        assertTrue(lines().getFirst().contains(cause), lines().getFirst());
    }

    @Test
    void anAbsentPathIsNoPass() {
        assertEquals(3, run("--path rdma"));
        assertTrue(lines().getFirst().startsWith("NOT_RUN_HARDWARE"), lines().getFirst());
    }

    @Test
    void itRunsTheChosenCasesAndAMeasurement() {
        assertEquals(0, run("--size-scale 0.125 --release-times 1 *.empty-views-*"), lines()::toString);
        assertEquals(3, lines().stream().filter(line -> line.startsWith("PASS")).count());
        assertTrue(lines().getFirst().contains("push destination: median"), lines().getFirst());
    }
}
