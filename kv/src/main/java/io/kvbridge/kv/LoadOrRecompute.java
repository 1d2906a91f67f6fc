package io.kvbridge.kv;

import io.kvbridge.Bridge;
import java.util.ArrayList;
import java.util.List;

/**
 * Whether fetching a prefix's cache is faster than computing it again, by equation 2 of the Mooncake paper (FAST '25).
 * Loading wins when {@code B / G > k / (4·p·d + 22·d²)}, for bandwidth B, compute G, KV bytes per token and layer k,
 * prefix tokens p and hidden size d. Immutable.
 */
public final class LoadOrRecompute {
    private final ModelGeometry model;
    private final long prefixTokens;
    private final double teraflops;
    private final boolean countsFixedBytes;

    private LoadOrRecompute(ModelGeometry model, long prefixTokens, double teraflops, boolean countsFixedBytes) {
        this.model = model;
        this.prefixTokens = prefixTokens;
        this.teraflops = teraflops;
        this.countsFixedBytes = countsFixedBytes;
    }

    /** The question for one prefix, given the rate that all the GPUs which would recompute it really reach together. */
    public static LoadOrRecompute of(ModelGeometry model, long prefixTokens, double teraflops) {
        if (prefixTokens < 1 || prefixTokens > Integer.MAX_VALUE) {
            throw new IllegalArgumentException(
                    "the prefix must have from 1 to " + Integer.MAX_VALUE + " tokens, but has " + prefixTokens);
        }
        requireRate(teraflops, "TFLOPS");
        return new LoadOrRecompute(model, prefixTokens, teraflops, model.kvBytesPerToken() == 0);
    }

    private static void requireRate(double rate, String unit) {
        if (!(rate > 0 && rate <= 1e12)) {
            throw new IllegalArgumentException("the " + unit + " must be above 0 and at most 10^12, but are " + rate);
        }
    }

    /**
     * Also charges loading for the sliding windows and the recurrent state, which the equation leaves out. A hybrid
     * model needs this. It is always so for a model that has no other cache.
     */
    public LoadOrRecompute countingFixedBytes() {
        return new LoadOrRecompute(model, prefixTokens, teraflops, true);
    }

    /** The sliding windows and the recurrent state that come with this prefix. */
    long fixedBytes() {
        return Math.addExact(
                Math.multiplyExact(model.slidingBytesPerToken(), Math.min(prefixTokens, model.slidingWindow())),
                model.stateBytes());
    }

    /** The bandwidth above which loading wins. A GB is 10^9 bytes. */
    public double breakEvenGbPerSecond() {
        return loadBytes() * teraflops * 1e3 / recomputeFlops();
    }

    /** Whether loading at this rate wins. */
    public boolean shouldLoad(double gbPerSecond) {
        requireRate(gbPerSecond, "GB per second");
        return gbPerSecond > breakEvenGbPerSecond();
    }

    /** Decides by the rate that a bridge has measured to an owner, or by the assumed rate until it has one. */
    public boolean shouldLoad(Bridge bridge, String owner, double assumedGbPerSecond) {
        requireRate(assumedGbPerSecond, "GB per second");
        return shouldLoad(bridge.statistics().gbPerSecond(owner).orElse(assumedGbPerSecond));
    }

    /** How long loading takes at this rate. */
    public double loadSeconds(double gbPerSecond) {
        requireRate(gbPerSecond, "GB per second");
        return loadBytes() / (gbPerSecond * 1e9);
    }

    /** How long recomputing takes. */
    public double recomputeSeconds() {
        return recomputeFlops() / (teraflops * 1e12);
    }

    /** What the answer rests on, as sentences for people. */
    public List<String> assumptions() {
        List<String> all = new ArrayList<>(List.of(
                "The model is dense: a layer costs 4*p*d + 22*d^2 operations a token.",
                "Compute and bandwidth are effective rates, not peak ones.",
                "There is no overlap of loading and computing."));
        if (model.cacheTypeAssumed()) {
            all.add("The config names no type, so a value counts as 16 bits.");
        }
        all.addAll(model.engineDifferences());
        if (fixedBytes() > 0 && !countsFixedBytes) {
            all.add("Sliding-window layers and recurrent state (" + fixedBytes() + " bytes) are left out.");
        }
        return List.copyOf(all);
    }

    private double loadBytes() {
        return (double) model.kvBytesPerToken() * prefixTokens + (countsFixedBytes ? fixedBytes() : 0);
    }

    private double recomputeFlops() {
        double hidden = model.hiddenSize();
        return (4.0 * prefixTokens * hidden + 22 * hidden * hidden)
                * prefixTokens
                * model.layers().size();
    }
}
