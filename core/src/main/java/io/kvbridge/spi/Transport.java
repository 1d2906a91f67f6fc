package io.kvbridge.spi;

/** A started path. */
public sealed interface Transport extends AutoCloseable permits PipeTransport, Puller {
    /** What it found and chose, for {@code doctor}. */
    String description();

    /** True if the library behind it is a test double. */
    default boolean simulated() {
        return false;
    }

    /**
     * Ends its threads. What it cannot prove stopped it leaks; it returns within seconds either way. The caller may be
     * interrupted, which must not cut the teardown short.
     */
    @Override
    void close();
}
