package io.kvbridge.kv;

import io.kvbridge.Operation;

/**
 * One request on its way into one decode rank's slots. Their bytes are the engine's again once it has settled, and
 * undefined if it failed.
 */
public interface Arrival extends Operation {
    /**
     * The copies that fill one of this rank's layers, by the model's number. Once they have succeeded, the engine may
     * read that layer. If prefill did not grant {@linkplain Slots#layerwise layer-wise}, all layers of a kind arrive
     * together. Cancelling a layer fails the request.
     */
    Operation layer(int layer);
}
