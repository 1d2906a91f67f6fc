package io.kvbridge.spi;

/**
 * What a path is chosen by.
 *
 * @param runBytes the length of the shorter side's contiguous runs
 * @param sourceKind {@link Device#HOST} or a kind of GPU, as is {@code destinationKind}
 * @param sourceShared whether the source's memory has a {@link Memory#sharedKey}
 */
public record CopyTraits(long bytes, long runBytes, String sourceKind, String destinationKind, boolean sourceShared) {}
