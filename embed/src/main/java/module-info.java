import org.jspecify.annotations.NullMarked;

/** A table of C-callable entry points over the Java API. Its interface is {@code kvbridge.h}; it has no Java API. */
@NullMarked
module io.kvbridge.embed {
    requires io.kvbridge.kv;
    requires io.kvbridge.store;
    requires org.slf4j;
    requires tools.jackson.core;

    exports io.kvbridge.embed to
            org.slf4j;
}
