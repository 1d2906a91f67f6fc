package io.kvbridge.cli;

import io.kvbridge.cli.console.Failure;
import picocli.CommandLine.Option;

/** The threshold for an outlier, which {@code qualify-fleet} and {@code check-fleet} share. */
final class SlowOption {
    @Option(
            names = "--slow-below",
            paramLabel = "RATIO",
            description = "A rate under this share of the fleet's usual one is slow (default: 0.6).")
    private double ratio = 0.6;

    double ratio() {
        Failure.require(ratio >= 0 && ratio <= 1, "--slow-below must be from 0 to 1, not " + ratio);
        return ratio;
    }
}
