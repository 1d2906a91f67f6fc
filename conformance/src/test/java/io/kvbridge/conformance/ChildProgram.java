package io.kvbridge.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** Runs a test's steps in a JVM of their own, which can have a small heap or other flags. */
final class ChildProgram {
    private static final Duration LIMIT = Duration.ofMinutes(3);

    private ChildProgram() {}

    static JvmCommand command(Class<?> main, String... flags) {
        return JvmCommand.of(main)
                .flags(List.of("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:+ExitOnOutOfMemoryError"))
                .flags(List.of(flags));
    }

    /** Fails, with what the program printed, unless it exits with 0. */
    static void check(JvmCommand command) throws IOException, InterruptedException {
        Path output = Files.createTempFile("kvbridge-test", ".log");
        try (ChildJvm child =
                ChildJvm.start(command.builder().redirectErrorStream(true).redirectOutput(output.toFile()))) {
            boolean ended = child.process().waitFor(LIMIT);
            String printed = Files.readString(output);
            assertTrue(ended, "the program hangs: " + printed);
            assertEquals(0, child.process().exitValue(), printed);
        } finally {
            Files.delete(output);
        }
    }
}
