package io.kvbridge.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Reason;
import io.kvbridge.Settings;
import io.kvbridge.View;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Random;

/** A source and a destination in the test's own JVM, for tests that must reach their memory or their sockets. */
final class InProcessPair implements AutoCloseable {
    /** Only a test that fails reaches it. */
    static final Options PATIENT = Options.within(Duration.ofMinutes(1));

    final Bridge source;
    final Bridge destination;
    private final Mode mode;
    private final Random random = new Random(1);

    InProcessPair(Mode mode, Settings owner, Settings holder) throws IOException {
        this.mode = mode;
        source = Bridge.start(mode == Mode.READ ? owner : holder);
        destination = Bridge.start(mode == Mode.READ ? holder : owner);
    }

    /** Returns the holder's operation. */
    Operation start(View from, View to) {
        Grant grant = mode == Mode.READ ? source.grantRead(PATIENT, from) : destination.grantWrite(PATIENT, to);
        return mode == Mode.READ
                ? destination.read(grant.ticket(), PATIENT, to)
                : source.write(grant.ticket(), PATIENT, from);
    }

    /** Starts to copy one block of random bytes between two new pools. */
    Copy start(int bytes) {
        Lease from = source.allocate(1, bytes, 1).claim(0);
        Lease to = destination.allocate(1, bytes, 1).claim(0);
        byte[] data = new byte[bytes];
        random.nextBytes(data);
        MemorySegment sent = MemorySegment.ofArray(data);
        from.pool().block(0, 0).copyFrom(sent);
        return new Copy(start(from.view(), to.view()), sent, to.pool().block(0, 0));
    }

    @Override
    public void close() {
        destination.close();
        source.close();
    }

    record Copy(Operation operation, MemorySegment sent, MemorySegment received) {
        void checkSucceeds() {
            Outcome outcome = operation.await();
            assertEquals(Reason.NONE, outcome.reason(), outcome::toString);
            assertEquals(-1, sent.mismatch(received));
        }
    }
}
