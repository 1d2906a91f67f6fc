package io.kvbridge.spi;

import java.io.IOException;
import java.util.Map;
import java.util.Set;

/** One path, found with {@code ServiceLoader}. Making a provider and asking its name or rank loads nothing native. */
public interface TransportProvider {
    /** The transport's name, then a slash and a variant if it has several: {@code tcp}, {@code local/ring}. */
    String path();

    /** The names of the options that it reads, such as {@code rdma.gid-index}. */
    default Set<String> optionNames() {
        return Set.of();
    }

    /** Whether a bridge that may use this path should allocate its pools in shared memory. */
    default boolean readsSharedMemory() {
        return false;
    }

    /** How well it suits a copy. The highest rank that works is chosen, and 0 never. TCP ranks 10. */
    int rank(CopyTraits copy);

    /**
     * Starts the path for one bridge, on a worker thread, the first time that either side wants it.
     *
     * @throws io.kvbridge.UnavailableException if it never can
     * @throws IOException if it might later
     */
    Transport start(Map<String, String> options) throws IOException;
}
