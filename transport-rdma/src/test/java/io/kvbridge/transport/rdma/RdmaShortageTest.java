package io.kvbridge.transport.rdma;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.Libc;
import io.kvbridge.doubles.HeapFaults;
import io.kvbridge.doubles.PullerShortages;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Puller;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** On the verbs double, so all of it is simulated. */
@Timeout(600)
final class RdmaShortageTest extends OnTheDouble {
    @Test
    void readsKeepThePromiseWhereverTheHeapRunsOut() throws Exception {
        HeapFaults.runInChild(Reads.class, List.of(RdmaProvider.class, Libc.class));
    }

    @Test
    void aDeviceThatFindsNoDescriptorIsNotLeftOutForGood() throws IOException {
        VerbsDouble.set("opens_left", 1);

        IOException refusal = assertThrows(IOException.class, this::start);

        assertFalse(refusal instanceof UnavailableException, refusal::toString);
        VerbsDouble.set("opens_left", -1);
        assertFalse(start().description().contains("not used"));
    }

    @Test
    void aFlushThatCannotStartIsAskedForAgain() throws IOException {
        AtomicInteger flushes = new AtomicInteger();
        Device shortOfThreads = Blocks.device("cuda", Map.of(), "flushRdmaWrites", arguments -> {
            if (flushes.incrementAndGet() < 4) {
                throw new OutOfMemoryError("unable to create native thread");
            }
            ((Completion) arguments[0]).stopped();
            return null;
        });
        Pair pair = pair();

        pair.pull(new Blocks(Blocks.HOST, 1, 4, 4096).backwards(), new Blocks(shortOfThreads, 1, 4, 4096).backwards())
                .awaitStop();

        assertEquals(4, flushes.get());
        pair.connect();
        pair.assertCopies();
    }

    static final class Reads extends PullerShortages {
        public static void main(String[] arguments) throws IOException {
            VerbsDouble.reset(Path.of("/nonexistent"), "");
            VerbsDouble.set("ethernet", 1);
            HeapFaults.sweep(new Reads());
        }

        private int starts;

        @Override
        protected Puller start() throws IOException {
            // The two ends share no subnet, so that some rail pairs are connected in the background.
            VerbsDouble.set("host", starts++ % 2);
            return (Puller) new RdmaProvider()
                    .start(Pair.options("queue-pairs=2", "io-threads=2", "window-bytes=4096", "spin-micros=0"));
        }

        @Override
        protected void stall(boolean stalled) {
            VerbsDouble.set("reads_left", stalled ? 0 : -1);
        }

        @Override
        protected boolean holdsARead() {
            return VerbsDouble.count("in_flight") > 0;
        }

        @Override
        protected void checkNothingIsLeft() {
            assertEquals(0, VerbsDouble.count("misuses"));
            assertEquals(0, VerbsDouble.count("objects"));
            awaitThreadsEnd("kvbridge-rdma-io");
            awaitThreadsEnd("kvbridge-rdma-events");
        }
    }
}
