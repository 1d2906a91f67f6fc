package io.kvbridge.kv;

/** What a layer keeps between tokens. Each kind has a pool of its own. Compare with {@code ==}, and expect more. */
public final class LayerKind {
    /** Keys and values, or a latent, for every token. */
    public static final LayerKind FULL = new LayerKind("full");
    /** Keys and values for the last {@link ModelGeometry#slidingWindow} tokens. */
    public static final LayerKind SLIDING = new LayerKind("sliding");
    /** A state of fixed size: one block for each request. */
    public static final LayerKind RECURRENT = new LayerKind("recurrent");
    /** Nothing, as in a layer that is only a feed-forward network. */
    public static final LayerKind STATELESS = new LayerKind("stateless");

    private final String name;

    private LayerKind(String name) {
        this.name = name;
    }

    @Override
    public String toString() {
        return name;
    }
}
