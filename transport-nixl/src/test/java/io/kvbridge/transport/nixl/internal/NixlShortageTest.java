package io.kvbridge.transport.nixl.internal;

import io.kvbridge.bindings.Libc;
import io.kvbridge.doubles.HeapFaults;
import io.kvbridge.doubles.PullerShortages;
import io.kvbridge.spi.Puller;
import io.kvbridge.transport.nixl.internal.NixlDouble.Counter;
import io.kvbridge.transport.nixl.internal.NixlDouble.Knob;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** On the double, so all of it is simulated. */
@Timeout(600)
class NixlShortageTest {
    @Test
    void readsKeepThePromiseWhereverTheHeapRunsOut() throws Exception {
        NixlDouble.install();
        HeapFaults.runInChild(Reads.class, List.of(NixlProvider.class, Libc.class));
    }

    static final class Reads extends PullerShortages {
        private long postsBeforeTheStall;

        public static void main(String[] arguments) throws IOException {
            NixlDouble.install();
            HeapFaults.sweep(new Reads());
        }

        @Override
        protected Puller start() throws IOException {
            return (Puller)
                    new NixlProvider().start(Map.of(NixlOptions.READERS, "1", NixlOptions.WINDOW_BYTES, "8192"));
        }

        @Override
        protected void stall(boolean stalled) {
            postsBeforeTheStall = Counter.POSTS.get();
            Knob.STALL.set(stalled ? 1 : 0);
        }

        @Override
        protected boolean holdsARead() {
            return Counter.POSTS.get() > postsBeforeTheStall;
        }

        @Override
        protected void checkNothingIsLeft() {
            awaitThreadsEnd("kvbridge-nixl-0");
            NixlDouble.assertNothingLeft();
        }
    }
}
