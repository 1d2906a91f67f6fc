import org.jspecify.annotations.NullMarked;

/** Publishes a bridge's statistics to Micrometer. No other module needs it. */
@NullMarked
@SuppressWarnings("requires-transitive-automatic") // Micrometer has a stable module name, but no descriptor.
module io.kvbridge.micrometer {
    requires transitive io.kvbridge;
    requires transitive micrometer.core;

    exports io.kvbridge.micrometer;
}
