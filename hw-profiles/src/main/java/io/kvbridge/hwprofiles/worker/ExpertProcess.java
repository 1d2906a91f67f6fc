package io.kvbridge.hwprofiles.worker;

import io.kvbridge.Bridge;
import io.kvbridge.Settings;
import io.kvbridge.experts.Combined;
import io.kvbridge.experts.ExpertRank;
import io.kvbridge.experts.Precision;
import io.kvbridge.experts.Shape;
import io.kvbridge.experts.ToyLayer;
import io.kvbridge.hwprofiles.profile.Json;
import io.kvbridge.hwprofiles.profile.Suite;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * One rank of the expert cases. It prints its address, and then answers each order on its input with one line of
 * JSON.
 */
public final class ExpertProcess {

    /**
     * How it starts.
     *
     * @param silenceMillis after which a frozen peer is lost
     */
    public record Setup(Suite suite, int rank, long silenceMillis, long timeoutMillis) {}

    /** Combines the steps that are in flight, or else dispatches the steps named. */
    public record Order(List<String> addresses, List<Long> dispatch, Precision precision) {}

    /**
     * One combined step.
     *
     * @param tokens each token's bits; empty for one that is incomplete
     */
    public record Step(long step, List<Integer> lostRanks, List<String> tokens) {}

    public record Answer(List<Step> steps, List<String> paths) {}

    private ExpertProcess() {}

    static Shape shape(Suite suite) {
        int ranks = (int) suite.places().count();
        return new Shape(ranks, 4 * ranks, 512, 4, 24);
    }

    static String bits(float[] values) {
        ByteBuffer bytes = ByteBuffer.allocate(values.length * Float.BYTES);
        bytes.asFloatBuffer().put(values);
        return Base64.getEncoder().encodeToString(bytes.array());
    }

    public static void main(String[] arguments) throws IOException {
        BufferedReader orders = TalkingChild.orders();
        Setup setup = Json.MAPPER.readValue(orders.readLine(), Setup.class);
        ToyLayer layer = new ToyLayer(shape(setup.suite()));
        Settings settings = Settings.defaults()
                .listen("127.0.0.1:0")
                .secret(PeerNode.secret())
                .option("peer-timeout-millis", Long.toString(setup.silenceMillis()));
        try (Bridge bridge = Bridge.start(Probe.forSuite(settings, setup.suite()));
                ExpertRank rank = new ExpertRank(
                        bridge, shape(setup.suite()), setup.rank(), Duration.ofMillis(setup.timeoutMillis()))) {
            TalkingChild.answer(bridge.address().orElseThrow());
            Map<Long, ExpertRank.Dispatched> inFlight = new LinkedHashMap<>();
            for (String line = orders.readLine(); line != null; line = orders.readLine()) {
                Order order = Json.MAPPER.readValue(line, Order.class);
                rank.connect(order.addresses());
                List<Step> steps = new ArrayList<>();
                if (order.dispatch().isEmpty()) {
                    inFlight.forEach((step, rows) -> steps.add(describe(
                            step,
                            rank.combine(
                                    rows,
                                    layer.run(rows),
                                    layer.batch(step, setup.rank()).weights()))));
                    inFlight.clear();
                }
                for (long step : order.dispatch()) {
                    ToyLayer.Batch batch = layer.batch(step, setup.rank());
                    inFlight.put(step, rank.dispatch(step, batch.tokens(), batch.experts(), order.precision()));
                }
                TalkingChild.answer(new Answer(steps, List.copyOf(rank.paths())));
            }
        }
    }

    private static Step describe(long step, Combined combined) {
        return new Step(
                step,
                List.copyOf(combined.lostRanks().keySet()),
                combined.tokensDespiteLosses().stream()
                        .map(sum -> sum.map(ExpertProcess::bits).orElse(""))
                        .toList());
    }
}
