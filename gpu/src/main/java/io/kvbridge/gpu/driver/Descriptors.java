package io.kvbridge.gpu.driver;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** The file descriptors of dma-bufs, as /proc shows them. */
public final class Descriptors {
    private Descriptors() {}

    /** What tells one dma-buf from all others; 0 if the descriptor is closed. */
    public static long inode(int descriptor) throws IOException {
        try {
            return (Long) Files.getAttribute(path(descriptor), "unix:ino");
        } catch (NoSuchFileException closed) {
            return 0;
        }
    }

    public static long bytes(int descriptor) throws IOException {
        return Files.size(path(descriptor));
    }

    private static Path path(int descriptor) {
        return Path.of("/proc/self/fd/" + descriptor);
    }
}
