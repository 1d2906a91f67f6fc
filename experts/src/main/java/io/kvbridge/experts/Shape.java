package io.kvbridge.experts;

/**
 * What all ranks of a layer agree on. The experts are split evenly over the ranks, in order.
 *
 * @param hidden the values of one token, a multiple of 128
 * @param topK the most experts that one token goes to
 * @param maxTokens the most tokens of one rank in one step
 */
public record Shape(int ranks, int experts, int hidden, int topK, int maxTokens) {
    /** The routing of a rank's rows has to fit one request. */
    private static final int MAX_ROWS = 1 << 16;

    private static final int MAX_RANKS = 1024;

    public Shape {
        if (ranks < 1 || ranks > MAX_RANKS || experts < 1 || experts % ranks != 0) {
            throw new IllegalArgumentException(
                    experts + " experts cannot be split evenly over " + ranks + " ranks, of " + MAX_RANKS + " at most");
        }
        if (hidden < 1 || hidden % Precision.GROUP != 0) {
            throw new IllegalArgumentException("hidden must be a multiple of " + Precision.GROUP + ", not " + hidden);
        }
        if (topK < 1 || maxTokens < 1 || (long) topK * maxTokens > MAX_ROWS) {
            throw new IllegalArgumentException(
                    "topK times maxTokens must be from 1 to " + MAX_ROWS + ", not " + topK + " x " + maxTokens);
        }
    }

    public int rankOf(int expert) {
        return expert / (experts / ranks);
    }
}
