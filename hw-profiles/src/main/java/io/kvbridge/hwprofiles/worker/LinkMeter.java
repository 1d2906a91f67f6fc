package io.kvbridge.hwprofiles.worker;

import io.kvbridge.Bridge;
import io.kvbridge.Gpu;
import io.kvbridge.Lease;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Settings;
import io.kvbridge.Ticket;
import io.kvbridge.View;
import io.kvbridge.hwprofiles.process.Deadline;
import io.kvbridge.hwprofiles.profile.BadInputException;
import io.kvbridge.hwprofiles.profile.Suite;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;

/**
 * One node's end of a run across a fleet: it offers a batch to other nodes, and times its own reads of theirs.
 * It stays up between measurements, so that each takes a second and not the start of a JVM.
 */
public final class LinkMeter implements AutoCloseable {
    private static final int FEWEST_BATCHES = 3;
    private static final long LONGEST_MILLIS = Duration.ofHours(1).toMillis();

    /**
     * What to measure.
     *
     * @param timeoutMillis for each batch
     */
    public record Order(String suite, long millis, long timeoutMillis) {
        public Order {
            if (Math.min(millis, timeoutMillis) < 1 || Math.max(millis, timeoutMillis) > LONGEST_MILLIS) {
                throw new BadInputException(
                        "the time and the timeout of a measurement must be from a millisecond to an hour");
            }
        }

        /** The longest that the reader can take, set-up included. */
        Duration whole() {
            return Duration.ofMillis(millis + (FEWEST_BATCHES + 2) * timeoutMillis);
        }
    }

    /** A sender's batch, and the seed of its bytes. */
    record Offer(Order order, String ticket, long seed) {}

    /**
     * What a receiver saw.
     *
     * @param problem empty if every read succeeded with the right bytes
     */
    public record Reading(double gbPerSecond, List<String> paths, String problem) {}

    private final Bridge bridge;
    private final List<Gpu> gpus = new ArrayList<>();
    private final long seed = new Random().nextLong();
    private final View sent;
    private final MarkedBlocks received;

    /** Uses the suite's path, options and devices, and its first batch. */
    LinkMeter(Suite suite, Settings listening) throws IOException {
        bridge = Bridge.start(Probe.forSuite(listening, suite));
        try {
            MarkedBlocks source =
                    allocate(suite.sources().getFirst(), suite.speed().getFirst());
            source.mark(seed);
            sent = source.pool.claim(source.order).view();
            received = allocate(suite.destinations().getFirst(), suite.speed().getFirst());
        } catch (IOException | RuntimeException e) {
            close();
            throw e;
        }
    }

    private MarkedBlocks allocate(String place, Suite.Floor batch) throws IOException {
        Optional<Gpu> gpu = MemoryLocation.of(place).open();
        gpu.ifPresent(gpus::add);
        return new MarkedBlocks(bridge, gpu, 1, batch.blockBytes(), batch.blocks());
    }

    Offer offer(Order order) {
        return new Offer(
                order,
                bridge.grantRead(Options.within(order.whole()).reusable(), sent)
                        .ticket()
                        .encode(),
                seed);
    }

    Reading read(Offer offer) throws IOException {
        if (offer.seed() == seed) {
            return new Reading(0, List.of(), "both names lead to the same qualify-peer");
        }
        Ticket ticket = Ticket.decode(offer.ticket());
        Options options = Options.within(Duration.ofMillis(offer.order().timeoutMillis()));
        Set<String> paths = new TreeSet<>();
        List<Long> nanos = new ArrayList<>();
        try (Lease slots = received.pool.claim(received.order)) {
            received.mark(~offer.seed());
            Deadline end = Deadline.in(Duration.ofMillis(offer.order().millis()));
            while (!end.passed() || nanos.size() < FEWEST_BATCHES) {
                long start = System.nanoTime();
                Outcome outcome = bridge.read(ticket, options, slots.view()).await();
                nanos.add(System.nanoTime() - start);
                if (!outcome.succeeded()) {
                    return new Reading(0, List.of(), outcome.reason() + ": " + outcome.detail());
                }
                paths.addAll(List.of(outcome.path().split(",", -1)));
            }
            int wrong = received.wrongBlocks(offer.seed());
            Collections.sort(nanos);
            return new Reading(
                    (double) sent.totalBytes() / nanos.get(nanos.size() / 2),
                    List.copyOf(paths),
                    wrong == 0 ? "" : wrong + " blocks arrived with wrong bytes");
        }
    }

    @Override
    public void close() {
        bridge.close();
        if (bridge.healthy()) {
            gpus.forEach(Gpu::close);
        }
    }
}
