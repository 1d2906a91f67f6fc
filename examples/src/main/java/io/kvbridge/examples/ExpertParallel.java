package io.kvbridge.examples;

import io.kvbridge.Bridge;
import io.kvbridge.Settings;
import io.kvbridge.experts.Combined;
import io.kvbridge.experts.ExpertRank;
import io.kvbridge.experts.Precision;
import io.kvbridge.experts.Shape;
import io.kvbridge.experts.ToyLayer;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;

/** Four ranks of a mixture-of-experts layer, here as threads, compared bit for bit with one process. */
public final class ExpertParallel {
    private static final Shape SHAPE = new Shape(4, 16, 1024, 4, 32); // ranks, experts, hidden, top k, most tokens
    private static final int STEPS = 8;

    private ExpertParallel() {}

    public static void main(String[] arguments) throws IOException, InterruptedException, ExecutionException {
        List<Bridge> bridges = new ArrayList<>();
        List<ExpertRank> ranks = new ArrayList<>();
        try (ExecutorService threads = Executors.newCachedThreadPool()) {
            while (ranks.size() < SHAPE.ranks()) {
                bridges.add(Bridge.start(Settings.defaults().listen("127.0.0.1:0")));
                ranks.add(new ExpertRank(bridges.getLast(), SHAPE, ranks.size(), Duration.ofMinutes(1)));
            }
            List<String> addresses = bridges.stream()
                    .map(bridge -> bridge.address().orElseThrow())
                    .toList();
            ranks.forEach(rank -> rank.connect(addresses));
            List<Callable<String>> work = IntStream.range(0, SHAPE.ranks())
                    .<Callable<String>>mapToObj(number -> () -> run(ranks.get(number), number))
                    .toList();
            for (Future<String> result : threads.invokeAll(work)) {
                System.out.println(result.get());
            }
        } finally {
            ranks.forEach(ExpertRank::close);
            bridges.forEach(Bridge::close);
        }
    }

    private static String run(ExpertRank rank, int number) throws IOException {
        ToyLayer layer = new ToyLayer(SHAPE);
        int tokens = 0;
        int equal = 0;
        for (int step = 0; step < STEPS; step++) {
            ToyLayer.Batch batch = layer.batch(step, number);

            var arrived = rank.dispatch(step, batch.tokens(), batch.experts(), Precision.FP8);
            List<float[]> outputs = layer.run(arrived); // this rank's experts, on arrived.rows()
            Combined combined = rank.combine(arrived, outputs, batch.weights());
            List<float[]> sums = combined.tokens(); // throws if a rank was lost

            for (int token = 0; token < sums.size(); token++, tokens++) {
                equal += Arrays.equals(sums.get(token), layer.inOneProcess(batch, token, Precision.FP8)) ? 1 : 0;
            }
        }
        return "rank " + number + ": " + equal + " of " + tokens + " tokens equal one process's, over " + rank.paths();
    }
}
