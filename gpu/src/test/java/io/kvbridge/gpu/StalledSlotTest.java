package io.kvbridge.gpu;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Gpu;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Reason;
import io.kvbridge.Settings;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import io.kvbridge.spi.Instrumented;
import io.kvbridge.spi.Line;
import io.kvbridge.spi.Pipe;
import io.kvbridge.spi.PipeTransport;
import io.kvbridge.spi.RunCursor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A slot that waits for the peer's only staging window must hold up nothing but its own chunks. */
class StalledSlotTest extends OnDouble {
    private static final int WINDOW_BYTES = 256 << 10;
    private static final int SMALL_BYTES = 32 << 10;
    private static final Options PATIENT = Options.within(Duration.ofSeconds(45));

    private volatile boolean largeCopyHasTheWindow;
    private volatile boolean smallCopyIsOnItsSlot;
    private Gpu gpu;

    @BeforeEach
    void openGpu() throws IOException {
        gpu = Gpu.open(kind, 0);
        undo.add(gpu::close);
    }

    @Test
    void aChunkThatItsSourceGaveUpFreesTheWindowForTheCopyAheadOfItsStop() throws IOException {
        Settings watched =
                ((Instrumented) oneWindow("tcp")).wrapTransports(real -> new HalfChunks((PipeTransport) real));
        Bridge owner = start(watched.listen("127.0.0.1:0"));
        Bridge holder = start(watched);
        Transfer transfer = holder.open(
                owner.grantWrite(PATIENT, onGpu(owner, WINDOW_BYTES), onGpu(owner, SMALL_BYTES))
                        .ticket(),
                PATIENT);

        Operation large = transfer.copy(onHost(holder, WINDOW_BYTES), transfer.part(0));
        await("the large copy to take the window", () -> largeCopyHasTheWindow);
        Operation small = transfer.copy(onHost(holder, SMALL_BYTES), transfer.part(1));
        await("the small copy to be sent", () -> smallCopyIsOnItsSlot);
        large.cancel();

        assertEquals(Reason.NONE, small.await().reason());
        assertFalse(large.await().succeeded());
    }

    @Test
    void aRingThatMayNotBeReadIsStillWritten() throws IOException {
        Bridge owner = start(oneWindow("local/ring").listen("127.0.0.1:0"));
        Bridge holder = start(oneWindow("local/ring").option("spin-micros", "0"));
        View slots = onGpu(holder, 3 * WINDOW_BYTES);
        int manyRings = 32 << 20;

        driver.set("stalled", 1);
        Operation read = holder.read(
                owner.grantRead(Options.within(Duration.ofMinutes(2)), onHost(owner, 3 * WINDOW_BYTES))
                        .ticket(),
                Options.within(Duration.ofMinutes(2)),
                slots);
        await("the first window to be queued", () -> driver.get("queued") > 0);
        Reason pushed = holder.write(
                        owner.grantWrite(PATIENT, onHost(owner, manyRings)).ticket(),
                        PATIENT,
                        onHost(holder, manyRings))
                .await()
                .reason();
        driver.set("stalled", 0);

        assertEquals(Reason.NONE, pushed);
        assertTrue(read.await().succeeded());
    }

    private static Settings oneWindow(String path) {
        return Settings.defaults()
                .paths(path)
                .option("staging-windows", "2")
                .option("window-bytes", Integer.toString(WINDOW_BYTES));
    }

    private Bridge start(Settings settings) throws IOException {
        Bridge bridge = Bridge.start(settings);
        undo.add(bridge::close);
        return bridge;
    }

    private static View onHost(Bridge bridge, int bytes) {
        return bridge.allocate(1, bytes, 1).claim(0).view();
    }

    private View onGpu(Bridge bridge, int bytes) {
        return bridge.allocate(gpu, 1, bytes, 1).claim(0).view();
    }

    /** Sends only half of a large chunk's payload, and notes how far each copy has come. */
    private final class HalfChunks implements PipeTransport {
        private final PipeTransport real;

        HalfChunks(PipeTransport real) {
            this.real = real;
        }

        @Override
        public Pipe open(Line line, boolean dialer, boolean bulk) throws IOException {
            Pipe pipe = real.open(line, dialer, bulk);
            return new Pipe() {
                @Override
                public long minRunBytes() {
                    return pipe.minRunBytes();
                }

                @Override
                public long write(ByteBuffer head, RunCursor payload, long bytes) throws IOException {
                    if (!bulk && payload != null) {
                        smallCopyIsOnItsSlot = true;
                    }
                    long allowed = bulk ? Math.max(0, bytes - WINDOW_BYTES / 2) : bytes;
                    return pipe.write(head, allowed == 0 ? null : payload, allowed);
                }

                @Override
                public long read(RunCursor payload, long bytes, ByteBuffer rest) throws IOException {
                    if (bulk && payload != null) {
                        largeCopyHasTheWindow = true;
                    }
                    return pipe.read(payload, bytes, rest);
                }

                @Override
                public void close() {
                    pipe.close();
                }
            };
        }

        @Override
        public String description() {
            return real.description();
        }

        @Override
        public void close() {
            real.close();
        }
    }
}
