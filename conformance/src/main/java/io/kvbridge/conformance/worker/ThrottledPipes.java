package io.kvbridge.conformance.worker;

import io.kvbridge.spi.Line;
import io.kvbridge.spi.Pipe;
import io.kvbridge.spi.PipeTransport;
import io.kvbridge.spi.RunCursor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** A pipe transport whose bulk pipes deliver only what a valve lets through. Control messages pass untouched. */
record ThrottledPipes(PipeTransport real, Throttle valve) implements PipeTransport {
    @Override
    public Pipe open(Line line, boolean dialer, boolean bulk) throws IOException {
        Pipe pipe = real.open(line, dialer, bulk);
        return bulk ? new Throttled(pipe, valve) : pipe;
    }

    @Override
    public int bulkPipes(int wanted) {
        return real.bulkPipes(wanted);
    }

    @Override
    public String description() {
        return real.description();
    }

    @Override
    public boolean simulated() {
        return real.simulated();
    }

    @Override
    public void close() {
        real.close();
    }

    private record Throttled(Pipe real, Throttle valve) implements Pipe {
        @Override
        public long read(@Nullable RunCursor payload, long bytes, ByteBuffer rest) throws IOException {
            if (valve.takeSnap()) {
                throw new IOException("the conformance suite broke this pipe");
            }
            long payloadBytes = payload == null ? 0 : bytes;
            long allowed = valve.take(payloadBytes + rest.remaining());
            int limit = rest.limit();
            long read = 0;
            try {
                if (allowed == 0) {
                    // The line stays readable, so its thread comes straight back.
                    LockSupport.parkNanos(100_000);
                    return 0;
                }
                rest.limit(rest.position() + (int) Math.max(0, allowed - payloadBytes));
                read = real.read(payload, Math.min(allowed, payloadBytes), rest);
                return read;
            } finally {
                rest.limit(limit);
                valve.finished(allowed - read);
            }
        }

        @Override
        public long write(ByteBuffer head, @Nullable RunCursor payload, long bytes) throws IOException {
            return real.write(head, payload, bytes);
        }

        @Override
        public byte[] greeting() throws IOException {
            return real.greeting();
        }

        @Override
        public void meet(byte[] greeting) throws IOException {
            real.meet(greeting);
        }

        @Override
        public long minRunBytes() {
            return real.minRunBytes();
        }

        @Override
        public @Nullable Doorbell doorbell() {
            return real.doorbell();
        }

        @Override
        public void close() {
            real.close();
        }
    }
}
