package io.kvbridge.transport.local;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.kvbridge.bindings.Libc;
import io.kvbridge.doubles.HeapFaults;
import io.kvbridge.doubles.PullerShortages;
import io.kvbridge.spi.Pipe;
import io.kvbridge.spi.PipeTransport;
import io.kvbridge.spi.Puller;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
@Timeout(300)
class LocalShortageTest {
    @Test
    void processReadsKeepThePromiseWhereverTheHeapRunsOut() throws Exception {
        HeapFaults.runInChild(ProcessReads.class, List.of(CmaProvider.class, Libc.class));
    }

    @Test
    void makingARingLeaksNothingWhereverTheHeapRunsOut() throws Exception {
        HeapFaults.runInChild(Rings.class, List.of(RingProvider.class, Libc.class));
    }

    static final class ProcessReads extends PullerShortages {
        public static void main(String[] arguments) {
            HeapFaults.sweep(new ProcessReads());
        }

        @Override
        protected Puller start() throws IOException {
            return (Puller) new CmaProvider().start(Map.of("local.threads", "2"));
        }

        @Override
        protected void checkNothingIsLeft() {
            awaitThreadsEnd("kvbridge-cma");
        }
    }

    static final class Rings {
        private Rings() {}

        public static void main(String[] arguments) {
            HeapFaults.sweep(() -> {
                HeapFaults.repeat(() -> {
                    PipeTransport transport = (PipeTransport) new RingProvider().start(Map.of());
                    HeapFaults.started();
                    try (Pipe dialer = transport.open(null, true, false);
                            Pipe listener = transport.open(null, false, false)) {
                        listener.meet(dialer.greeting());
                        dialer.meet(listener.greeting());
                    }
                });
                assertEquals(List.of(), LocalPathsTest.ringMappings());
                try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
                    assertFalse(descriptors.anyMatch(LocalPathsTest::isRing));
                }
            });
        }
    }
}
