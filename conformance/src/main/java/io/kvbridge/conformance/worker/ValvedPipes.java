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
record ValvedPipes(PipeTransport real, ValveImpl valve) implements PipeTransport {
    // A read this short is for the headers and trailers between payloads. It goes a byte at a time and does not count
    // against the budget, so a budget of a whole copy holds back exactly the source's last confirm.
    private static final int FRAMING_BYTES = 64;

    @Override
    public Pipe open(Line line, boolean dialer, boolean bulk) throws IOException {
        Pipe pipe = real.open(line, dialer, bulk);
        return bulk ? new ValvedPipe(pipe, valve) : pipe;
    }

    @Override
    public int bulkPipes(int wanted) {
        return real.bulkPipes(wanted);
    }

    @Override
    public boolean usesNetwork() {
        return real.usesNetwork();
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

    private record ValvedPipe(Pipe real, ValveImpl valve) implements Pipe {
        @Override
        public long read(@Nullable RunCursor payload, long bytes, ByteBuffer rest) throws IOException {
            if (valve.takeBreak()) {
                throw new IOException("the conformance suite broke this pipe");
            }
            if (payload != null) {
                valve.stallIfAsked();
            }
            if (valve.exhausted()) {
                // The line stays readable, so its thread comes straight back.
                LockSupport.parkNanos(200_000);
                return 0;
            }
            if (!valve.shut()) {
                return real.read(payload, bytes, rest);
            }
            if (payload == null && rest.remaining() <= FRAMING_BYTES) {
                return readAtMost(null, 0, rest, 1);
            }
            long allowed = valve.take(payload == null ? rest.remaining() : bytes);
            long read = 0;
            try {
                if (allowed > 0) {
                    read = payload == null
                            ? readAtMost(null, 0, rest, (int) allowed)
                            : readAtMost(payload, allowed, rest, 0);
                }
                return read;
            } finally {
                valve.finished(allowed - read);
            }
        }

        private long readAtMost(@Nullable RunCursor payload, long bytes, ByteBuffer rest, int restBytes)
                throws IOException {
            int limit = rest.limit();
            try {
                return real.read(payload, bytes, rest.limit(Math.min(limit, rest.position() + restBytes)));
            } finally {
                rest.limit(limit);
            }
        }

        @Override
        public long write(ByteBuffer head, @Nullable RunCursor payload, long bytes) throws IOException {
            return real.write(head, payload, bytes);
        }

        @Override
        public long minLentRunBytes() {
            return real.minLentRunBytes();
        }

        @Override
        public long lend(ByteBuffer head, RunCursor payload, long bytes) throws IOException {
            return real.lend(head, payload, bytes);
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
