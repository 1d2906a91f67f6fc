package io.kvbridge.experts;

import io.kvbridge.Bridge;
import io.kvbridge.Pool;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One rank of a mixture-of-experts layer. {@link #dispatch} sends each token to its experts, and {@link
 * #combine} brings their outputs back and sums them. Every rank makes both calls for every step, even if it has
 * no tokens.
 *
 * <p>Two steps may be in flight, from one thread or from two. If a peer is lost, both calls still complete with
 * the others, so that they do not wait for this rank. The {@link Combined} result then says so.
 */
public final class ExpertRank implements AutoCloseable {
    public static final int NO_EXPERT = -1;
    private static final int STEPS_IN_FLIGHT = 2;

    /**
     * One token, as one expert gets it.
     *
     * @param source the rank that the token belongs to
     * @param choice which of the token's experts this is
     */
    @SuppressWarnings("ArrayRecordComponent") // a row is never compared
    public record Row(int expert, int source, int token, int choice, float[] values) {}

    /** What one step brought to this rank's experts. */
    public static final class Dispatched {
        private final long step;
        private final int[][] experts;
        private final List<Row> rows;

        private Dispatched(long step, int[][] experts, List<Row> rows) {
            this.step = step;
            this.experts = experts;
            this.rows = rows;
        }

        /** In the order of expert, source and token, whichever arrived first. */
        public List<Row> rows() {
            return rows;
        }
    }

    private final Shape shape;
    private final int rank;
    private final Pool pool;
    private final AllToAll peers;
    private final Set<Long> inFlight = new HashSet<>();
    private volatile List<String> addresses = List.of();

    /**
     * Starts to answer peers on a bridge that listens. A peer that dies is noticed at once, and one that freezes
     * after the bridge's {@code peer-timeout-millis}.
     *
     * @param timeout how far a live peer may fall behind; it should be well above that option
     */
    public ExpertRank(Bridge bridge, Shape shape, int rank, Duration timeout) {
        this.shape = shape;
        this.rank = Objects.checkIndex(rank, shape.ranks());
        // A step holds this rank's rows and every rank's for it, and the step before it may not have been read yet.
        int rows = 2 * STEPS_IN_FLIGHT * (shape.ranks() + 1) * shape.maxTokens() * shape.topK();
        pool = bridge.allocate(1, Precision.BF16.rowBytes(shape.hidden()), rows);
        peers = new AllToAll(bridge, rank, pool, timeout, shape.toString());
    }

    /** Gives the address of each rank's bridge, by rank. Every rank must exist by the first dispatch. */
    public void connect(List<String> all) {
        require(all.size() == shape.ranks(), "there are " + shape.ranks() + " ranks, but " + all.size() + " addresses");
        addresses = List.copyOf(all);
    }

    /**
     * Sends the tokens to their experts, and waits for the tokens of this rank's experts.
     *
     * @param step the same on every rank, and never used twice
     * @param experts for each token, {@link Shape#topK} experts, of which any may be {@link #NO_EXPERT}
     */
    public Dispatched dispatch(long step, float[][] tokens, int[][] experts, Precision precision) {
        check(tokens, experts);
        begin(step);
        List<AllToAll.Parcel> outgoing = parcels();
        for (int token = 0; token < tokens.length; token++) {
            byte[] row = precision.encode(tokens[token]);
            for (int choice = 0; choice < shape.topK(); choice++) {
                int expert = experts[token][choice];
                if (expert != NO_EXPERT) {
                    outgoing.get(shape.rankOf(expert)).add(label(expert, token, choice), row);
                }
            }
        }
        List<Row> rows = new ArrayList<>();
        peers.exchange(2 * step, addresses, outgoing, precision.rowBytes(shape.hidden()))
                .forEach((source, parcel) -> rows.addAll(unpack(source, parcel, precision)));
        // They are already in the order of source and token, and the sort is stable.
        rows.sort(Comparator.comparingInt(Row::expert));
        return new Dispatched(step, Stream.of(experts).map(int[]::clone).toArray(int[][]::new), List.copyOf(rows));
    }

    /**
     * Sends the experts' outputs back as BF16, and sums those of this rank's tokens. The sum is in FP32 and in the
     * order of a token's choices, so it does not depend on where the experts are or on when their rows arrive.
     *
     * @param outputs one for each of {@link Dispatched#rows}
     * @param weights for each token, one for each choice
     */
    public Combined combine(Dispatched dispatched, List<float[]> outputs, float[][] weights) {
        require(
                outputs.size() == dispatched.rows.size()
                        && outputs.stream().allMatch(row -> row.length == shape.hidden()),
                "there must be " + dispatched.rows.size() + " outputs of " + shape.hidden() + " values");
        require(
                weights.length == dispatched.experts.length
                        && Stream.of(weights).allMatch(row -> row.length == shape.topK()),
                "there must be " + shape.topK() + " weights for each of " + dispatched.experts.length + " tokens");
        requireInFlight(dispatched.step);
        List<AllToAll.Parcel> outgoing = parcels();
        for (int i = 0; i < outputs.size(); i++) {
            Row row = dispatched.rows.get(i);
            outgoing.get(row.source())
                    .add(label(row.expert(), row.token(), row.choice()), Precision.BF16.encode(outputs.get(i)));
        }
        Map<Long, float[]> results = new HashMap<>();
        Map<Integer, AllToAll.Parcel> incoming =
                peers.exchange(2 * dispatched.step + 1, addresses, outgoing, Precision.BF16.rowBytes(shape.hidden()));
        incoming.forEach((source, parcel) -> unpack(source, parcel, Precision.BF16)
                .forEach(row -> results.put(label(row.expert(), row.token(), row.choice()), row.values())));
        end(dispatched.step);

        List<Optional<float[]>> sums = IntStream.range(0, weights.length)
                .mapToObj(token -> sum(token, dispatched.experts[token], weights[token], results))
                .toList();
        Map<Integer, String> lost = peers.lost();
        lost.keySet().removeAll(incoming.keySet());
        return new Combined(sums, lost);
    }

    /** Empty if the output of any of its experts is missing. */
    private Optional<float[]> sum(int token, int[] experts, float[] weights, Map<Long, float[]> results) {
        float[] sum = new float[shape.hidden()];
        for (int choice = 0; choice < experts.length; choice++) {
            if (experts[choice] == NO_EXPERT) {
                continue;
            }
            float[] output = results.get(label(experts[choice], token, choice));
            if (output == null) {
                return Optional.empty();
            }
            for (int i = 0; i < sum.length; i++) {
                sum[i] += weights[choice] * output[i];
            }
        }
        return Optional.of(Precision.BF16.round(sum));
    }

    private List<AllToAll.Parcel> parcels() {
        return Stream.generate(AllToAll.Parcel::new).limit(shape.ranks()).toList();
    }

    private long label(int expert, int token, int choice) {
        return ((long) expert << Integer.SIZE) | (token * shape.topK() + choice);
    }

    private List<Row> unpack(int source, AllToAll.Parcel parcel, Precision precision) {
        List<Row> rows = new ArrayList<>();
        for (int i = 0; i < parcel.rows().size(); i++) {
            long label = parcel.labels().get(i);
            rows.add(new Row(
                    (int) (label >> Integer.SIZE),
                    source,
                    (int) label / shape.topK(),
                    (int) label % shape.topK(),
                    precision.decode(parcel.rows().get(i), shape.hidden())));
        }
        return rows;
    }

    private void check(float[][] tokens, int[][] experts) {
        require(
                tokens.length <= shape.maxTokens() && Stream.of(tokens).allMatch(row -> row.length == shape.hidden()),
                "a step takes up to " + shape.maxTokens() + " tokens of " + shape.hidden() + " values");
        require(
                experts.length == tokens.length && Stream.of(experts).allMatch(row -> row.length == shape.topK()),
                "there must be " + shape.topK() + " experts for each of " + tokens.length + " tokens");
        require(
                Stream.of(experts)
                        .flatMapToInt(IntStream::of)
                        .allMatch(expert -> expert >= NO_EXPERT && expert < shape.experts()),
                "an expert must be from 0 to " + (shape.experts() - 1) + ", or -1 for none");
    }

    private static void require(boolean good, String otherwise) {
        if (!good) {
            throw new IllegalArgumentException(otherwise);
        }
    }

    private synchronized void begin(long step) {
        if (addresses.isEmpty()) {
            throw new IllegalStateException("rank " + rank + " has no addresses yet; call connect first");
        }
        if (inFlight.size() == STEPS_IN_FLIGHT || !inFlight.add(step)) {
            throw new IllegalStateException(
                    "step " + step + " cannot start while the steps " + inFlight + " are in flight");
        }
    }

    private synchronized void requireInFlight(long step) {
        if (!inFlight.contains(step)) {
            throw new IllegalStateException("step " + step + " has been combined already");
        }
    }

    private synchronized void end(long step) {
        inFlight.remove(step);
    }

    /** The paths on which rows have arrived. */
    public Set<String> paths() {
        return peers.paths();
    }

    /** Waits until the peers have read this rank's last rows, and frees its pool. Close the bridge afterwards. */
    @Override
    public void close() {
        peers.close();
        pool.retire().await();
    }
}
