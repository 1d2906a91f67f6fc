package io.kvbridge.kv;

import io.kvbridge.Operation;

/**
 * A prompt that waits on one prefill rank for decode to fetch it. Once it has settled, whatever the outcome, no peer
 * reads its blocks and none of its gates is pending.
 *
 * <p>It succeeds when every decode rank has fetched it. It fails with {@link io.kvbridge.Reason#PEER_CANCELLED} if one
 * declines, and with {@link io.kvbridge.Reason#TIMED_OUT} if for a whole timeout no chunk is added and decode neither
 * asks for one nor renews. A fetch that fails leaves it parked.
 */
public interface ParkedPrompt extends Operation {
    /**
     * Offers the next chunk, which ends where these slots or their {@link Slots#chunk} end. They hold the prompt from
     * its first token, may be {@linkplain Slots#layerwise layer-wise}, and may close at once. After a verdict nothing is
     * offered, and {@link Slots#released} says when any gates of theirs have finished.
     *
     * @throws IllegalArgumentException if the chunk adds no token, or goes past the end of the prompt
     */
    void add(Slots soFar);
}
