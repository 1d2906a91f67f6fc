package io.kvbridge.cli.handoff;

import io.kvbridge.cli.console.Failure;
import io.kvbridge.kv.CacheLayout;
import java.util.List;

/**
 * How the two sides' caches differ, beyond their numbers of ranks.
 *
 * @param rangeTokens how many tokens move under one grant; 0 for all at once
 */
public record Conversion(
        int decodeBlockTokens, String prefillLayout, String decodeLayout, int rangeTokens, int contextRanks) {
    /** The first is the default. */
    public static final List<String> LAYOUTS = List.of("tokens-outermost", "heads-outermost", "fused");

    public Conversion {
        HandoffJob.requireWithin("--decode-block-tokens", decodeBlockTokens, HandoffJob.MAX_BLOCK_TOKENS);
        HandoffJob.requireWithin("--decode-context-parallel", contextRanks, HandoffJob.MAX_RANKS);
        Failure.require(rangeTokens >= 0, "--chunk-tokens must be at least 1, not " + rangeTokens);
        Failure.require(
                LAYOUTS.contains(prefillLayout) && LAYOUTS.contains(decodeLayout), "the layouts are " + LAYOUTS);
    }

    /** Both sides have the default layout, and a prompt moves at once. */
    public static Conversion none(int blockTokens) {
        return new Conversion(blockTokens, LAYOUTS.getFirst(), LAYOUTS.getFirst(), 0, 1);
    }

    static CacheLayout ordered(CacheLayout plain, String name) {
        return switch (name) {
            case "heads-outermost" -> plain.headsOutermost();
            case "fused" -> plain.fused();
            default -> plain;
        };
    }
}
