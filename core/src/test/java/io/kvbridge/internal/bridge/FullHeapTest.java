package io.kvbridge.internal.bridge;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.spi.ClassWalk;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Code that recovers from a full heap, as a new JVM runs it for the first time, with not one byte free. */
class FullHeapTest {
    @ParameterizedTest
    @ValueSource(classes = {TornCallStopsTheBridge.class, FailedActionIsTriedAgain.class, LiteralsNeedNoHeap.class})
    void inANewJvm(Class<?> main) throws IOException, InterruptedException {
        Process child = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Xmx16m",
                        "-XX:+UseSerialGC",
                        "-XX:-UseTLAB",
                        "-cp",
                        System.getProperty("java.class.path"),
                        main.getName())
                .redirectErrorStream(true)
                .start();
        String printed = new String(child.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        assertEquals(0, child.waitFor(), printed);
    }

    static final class Heap {
        static volatile Object[] ballast;

        /** Leaves the heap full, and returns the JVM's complaint. */
        static OutOfMemoryError fill() {
            OutOfMemoryError last = null;
            // The JVM's first few errors have stack traces, and leave room behind when they are dropped.
            for (int round = 0; round < 12; round++) {
                try {
                    while (true) {
                        Object[] next = new Object[round == 0 ? 1024 : 1];
                        next[0] = ballast;
                        ballast = next;
                    }
                } catch (OutOfMemoryError e) {
                    last = e;
                }
            }
            return last;
        }

        private Heap() {}
    }

    private static Monitor monitor(AtomicLong nowNanos) throws IOException {
        Preload.run();
        return new Monitor(nowNanos::get, () -> true, () -> 0, () -> {}, Runnable::run);
    }

    static final class TornCallStopsTheBridge {
        public static void main(String[] arguments) throws IOException {
            Monitor monitor = monitor(new AtomicLong());
            Supplier<String> step = () -> {
                throw Heap.fill();
            };
            try {
                monitor.call(step);
            } catch (OutOfMemoryError _) {
                Heap.ballast = null;
            }
            assertTrue(monitor.hasStopped());
        }

        private TornCallStopsTheBridge() {}
    }

    static final class FailedActionIsTriedAgain {
        public static void main(String[] arguments) throws IOException {
            AtomicLong nowNanos = new AtomicLong();
            Monitor monitor = monitor(nowNanos);
            AtomicBoolean done = new AtomicBoolean();
            monitor.run(() -> monitor.afterwards(() -> {
                if (nowNanos.get() == 0) {
                    throw Heap.fill();
                }
                done.set(true);
            }));
            Heap.ballast = null;
            nowNanos.set(1_000_000_000);
            monitor.runDue();
            assertTrue(done.get());
        }

        private FailedActionIsTriedAgain() {}
    }

    static final class LiteralsNeedNoHeap {
        static ClassWalk walk;

        public static void main(String[] arguments) throws IOException {
            walk = ClassWalk.from(
                    List.of(LiteralsNeedNoHeap.class), name -> name.contains("$LiteralsNeedNoHeap"), _ -> true);
            var _ = Heap.fill();
            String words = Unused.words();
            Heap.ballast = null;
            assertTrue(words.startsWith("words"));
        }

        static final class Unused {
            static String words() {
                return "words that nothing has needed before";
            }

            private Unused() {}
        }

        private LiteralsNeedNoHeap() {}
    }
}
