package io.kvbridge.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class ChildJvmTest {
    static final class Echo {
        public static void main(String[] arguments) throws IOException {
            System.out.println(arguments[0] + System.getProperty("flag") + System.getenv("WORD"));
            System.in.transferTo(System.out);
        }
    }

    static final class ParentOfFrozenChild {
        public static void main(String[] arguments) throws IOException {
            ChildJvm child = echo();
            child.process().inputReader().readLine();
            child.freeze();
            System.out.println(child.process().pid());
            System.in.read();
        }
    }

    private static ChildJvm echo() throws IOException {
        return ChildJvm.start(JvmCommand.of(Echo.class)
                .prefix(List.of("env"))
                .flags(List.of("-Dflag=b"))
                .arguments(List.of("a $x "))
                .environment(Map.of("WORD", "c"))
                .builder());
    }

    @Test
    void aFrozenChildAnswersOnlyOnceThawed() throws IOException {
        try (ChildJvm child = echo()) {
            Process process = child.process();
            assertEquals("a $x bc", process.inputReader().readLine());
            child.freeze();
            process.outputWriter().append("hello\n").flush();
            assertFalse(process.inputReader().ready());
            child.thaw();
            assertEquals("hello", process.inputReader().readLine());
            child.kill();
            assertFalse(process.isAlive());
            assertThrows(IOException.class, child::freeze);
        }
    }

    @Test
    void aFrozenChildDiesWithAParentThatIsKilled() throws Exception {
        try (ChildJvm parent =
                ChildJvm.start(JvmCommand.of(ParentOfFrozenChild.class).builder())) {
            long pid = Long.parseLong(parent.process().inputReader().readLine());
            ProcessHandle child = ProcessHandle.of(pid).orElseThrow();
            parent.kill();
            // Where nothing reaps orphans it stays as a zombie, which has no command.
            Runnable wait = () -> {
                while (child.info().command().isPresent()) {
                    LockSupport.parkNanos(5_000_000);
                }
            };
            try {
                assertTrue(Thread.ofVirtual().start(wait).join(Duration.ofMinutes(1)));
            } finally {
                child.destroyForcibly();
            }
        }
    }
}
