package io.kvbridge.experts;

import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The result of one step for this rank's tokens. There is no way to get a sum that lacks an expert. */
public final class Combined {
    private final List<Optional<float[]>> sums;
    private final Map<Integer, String> lostRanks;

    Combined(List<Optional<float[]>> sums, Map<Integer, String> lostRanks) {
        this.sums = sums;
        this.lostRanks = Collections.unmodifiableMap(lostRanks);
    }

    /**
     * Each token's sum, rounded to BF16.
     *
     * @throws IOException if a rank was lost
     */
    public List<float[]> tokens() throws IOException {
        if (!lostRanks.isEmpty()) {
            throw new IOException("the step lost the ranks " + lostRanks);
        }
        return sums.stream().map(Optional::orElseThrow).toList();
    }

    /** The ranks that this step had to do without, and why. */
    public Map<Integer, String> lostRanks() {
        return lostRanks;
    }

    /**
     * For a caller that goes on after a loss: each token's sum, or empty if one of its experts was on a lost rank.
     */
    public List<Optional<float[]>> tokensDespiteLosses() {
        return sums;
    }
}
