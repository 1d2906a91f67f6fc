package io.kvbridge.transport.rdma.guest;

import io.kvbridge.Bridge;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.Reason;
import java.io.IOException;
import java.util.Locale;

/** Links that are cut in mid-copy, and come back. */
final class Failover implements AutoCloseable {
    private static final int BYTES = 1 << 20;
    private static final Options ANY = Options.within(Guest.PATIENCE);

    private final Source source;
    private final Bridge reader;
    private final Pool pool;

    /** The long timeout leaves it to the port's event to end a stalled read. */
    Failover(Source source) throws IOException {
        this.source = source;
        reader = Bridge.start(Guest.settings(Guest.READER_DEVICES, "rdma.ack-timeout=23"));
        pool = reader.allocate(1, BYTES, 1);
    }

    String run() throws IOException {
        Outcome one = cut(ANY, 0);
        Guest.check(one.succeeded() && one.path().equals("rdma"), "with one link down: " + one);
        Outcome both = cut(ANY, 1, 0);
        Guest.check(both.succeeded() && both.path().endsWith("tcp"), "with both links down: " + both);
        Outcome required = cut(ANY.requirePath("rdma"), 1, 0);
        Guest.check(
                required.reason() == Reason.NO_PATH
                        && required.detail().toLowerCase(Locale.ROOT).contains("is down"),
                "with both links down and RDMA required: " + required);
        awaitBothLinks();
        return "one link down: " + one + "; both: " + both + "; RDMA required: " + required
                + "; both came back each time";
    }

    @Override
    public void close() {
        reader.close();
    }

    /** Link 0 loses every packet from the start, so that the read cannot end before the cut, however slow that is. */
    private Outcome cut(Options options, int... links) throws IOException {
        awaitBothLinks();
        Guest.netem(0, "loss 100%");
        try (Read read = start(options)) {
            Guest.check(read.awaitFirstBytes(), "the read ended before the cut: " + read.operation.poll());
            for (int link : links) {
                Guest.link(link, "down");
            }
            return read.await();
        } finally {
            Guest.clearNetem(0);
            for (int link : links) {
                Guest.link(link, "up");
            }
        }
    }

    private void awaitBothLinks() throws IOException {
        long deadline = System.nanoTime() + Guest.PATIENCE.toNanos();
        while (!readsOverBothLinks()) {
            Guest.check(System.nanoTime() - deadline < 0, "reads did not come back to both links");
        }
    }

    private boolean readsOverBothLinks() throws IOException {
        long[] before = {Guest.bytesSentOn(0), Guest.bytesSentOn(1)};
        try (Read read = start(ANY)) {
            return read.awaitSuccess().path().equals("rdma")
                    && Guest.bytesSentOn(0) - before[0] > BYTES / 8
                    && Guest.bytesSentOn(1) - before[1] > BYTES / 8;
        }
    }

    private Read start(Options options) {
        return new Read(reader, pool, 0, source.grant(reader, BYTES, Guest.PATIENCE), options);
    }
}
