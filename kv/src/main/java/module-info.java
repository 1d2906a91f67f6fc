import org.jspecify.annotations.NullMarked;

/** Models, layers, heads and ranks, turned into kvbridge's byte ranges. */
@NullMarked
module io.kvbridge.kv {
    requires transitive io.kvbridge;
    requires tools.jackson.core;

    exports io.kvbridge.kv;
}
