package io.kvbridge.spi;

import io.kvbridge.UnavailableException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Which process one end of a session is.
 *
 * @param host the kernel's boot id, which containers share
 * @param instance tells this copy of the library from all others
 */
public record ProcessIdentity(String host, String pidNamespace, long pid, String instance) {
    private static final String VERSION = "1";

    // Not set by a static initializer, which a shortage would break for the life of the JVM.
    private static @Nullable ProcessIdentity own;

    /**
     * This process's identity.
     *
     * @throws UnavailableException if there is no {@code /proc} to read it from
     * @throws IOException if it could not be read this time
     */
    public static synchronized ProcessIdentity current() throws IOException {
        if (own == null) {
            try {
                own = new ProcessIdentity(
                        Files.readString(Path.of("/proc/sys/kernel/random/boot_id"))
                                .strip(),
                        Files.readSymbolicLink(Path.of("/proc/self/ns/pid")).toString(),
                        ProcessHandle.current().pid(),
                        Files.readString(Path.of("/proc/sys/kernel/random/uuid"))
                                .strip());
            } catch (NoSuchFileException | AccessDeniedException e) {
                throw new UnavailableException("this path needs Linux's /proc, and cannot read " + e.getFile());
            }
        }
        return own;
    }

    public static ProcessIdentity decode(byte[] address) throws UnavailableException {
        String[] fields = new String(address, StandardCharsets.US_ASCII).split(" ", -1);
        if (fields.length != 5 || !fields[0].equals(VERSION) || !fields[3].matches("[0-9]{1,10}")) {
            throw new UnavailableException("the peer speaks another version of this path");
        }
        return new ProcessIdentity(fields[1], fields[2], Long.parseLong(fields[3]), fields[4]);
    }

    public byte[] encode() {
        return String.join(" ", VERSION, host, pidNamespace, Long.toString(pid), instance)
                .getBytes(StandardCharsets.US_ASCII);
    }
}
