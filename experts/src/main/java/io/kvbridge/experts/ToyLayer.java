package io.kvbridge.experts;

import java.util.List;
import java.util.SplittableRandom;

/** Made-up tokens, routing and experts, which any process can work out from the step and the rank. */
public final class ToyLayer {
    private final Shape shape;

    public ToyLayer(Shape shape) {
        this.shape = shape;
    }

    /** One rank's share of one step. */
    @SuppressWarnings("ArrayRecordComponent") // it is never compared
    public record Batch(float[][] tokens, int[][] experts, float[][] weights) {}

    /**
     * Of each four steps, the second has a rank with no tokens, the third sends every rank's most tokens to one
     * expert, and in the fourth only one rank has tokens. About one choice in eight is no expert.
     */
    public Batch batch(long step, int rank) {
        SplittableRandom random = new SplittableRandom(step * shape.ranks() + rank);
        boolean chosen = rank == step / 4 % shape.ranks();
        boolean hot = step % 4 == 2;
        boolean empty = chosen ? step % 4 == 1 : step % 4 == 3;
        int count = empty ? 0 : hot ? shape.maxTokens() : random.nextInt(shape.maxTokens() / 2, shape.maxTokens()) + 1;
        Batch batch = new Batch(
                new float[count][shape.hidden()], new int[count][shape.topK()], new float[count][shape.topK()]);
        for (int token = 0; token < count; token++) {
            float[] values = batch.tokens[token];
            for (int i = 0; i < values.length; i++) {
                values[i] = (float) Math.scalb(random.nextDouble(-1, 1), random.nextInt(-8, 8));
            }
            batch.tokens[token] = Precision.BF16.round(values);
            for (int choice = 0; choice < shape.topK(); choice++) {
                int expert = hot ? (int) (step % shape.experts()) : random.nextInt(shape.experts());
                batch.experts[token][choice] = random.nextInt(8) == 0 ? ExpertRank.NO_EXPERT : expert;
                batch.weights[token][choice] = random.nextFloat();
            }
        }
        return batch;
    }

    /** No two experts give the same output. */
    public float[] expert(int expert, float[] input) {
        float[] output = new float[input.length];
        for (int i = 0; i < input.length; i++) {
            output[i] = input[i] * (1 + expert / 7f) - input[(i + 1 + expert) % input.length];
        }
        return output;
    }

    public List<float[]> run(ExpertRank.Dispatched dispatched) {
        return dispatched.rows().stream()
                .map(row -> expert(row.expert(), row.values()))
                .toList();
    }

    /** What one process computes for a token, with no transfer. */
    public float[] inOneProcess(Batch batch, int token, Precision precision) {
        float[] input = precision.round(batch.tokens[token]);
        float[] sum = new float[input.length];
        for (int choice = 0; choice < shape.topK(); choice++) {
            int expert = batch.experts[token][choice];
            float[] output =
                    expert == ExpertRank.NO_EXPERT ? new float[0] : Precision.BF16.round(expert(expert, input));
            for (int i = 0; i < output.length; i++) {
                sum[i] += batch.weights[token][choice] * output[i];
            }
        }
        return Precision.BF16.round(sum);
    }
}
