package io.kvbridge.kv;

/**
 * One tensor that a layer caches for its tokens, such as its keys. An entry has {@code heads} × {@code values} values.
 *
 * @param name unique within a layer
 * @param kind {@link LayerKind#FULL} or {@link LayerKind#SLIDING}
 * @param heads over all ranks; a part with one head is whole on every rank
 * @param tokensPerEntry 1, unless the model compresses several tokens into one entry
 */
record CachedPart(String name, LayerKind kind, int heads, int values, ValueType type, int tokensPerEntry) {
    long entryBytes() {
        return (long) heads * values * type.bytes();
    }
}
