package io.kvbridge.spi;

import io.kvbridge.UnavailableException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;

/**
 * Which process one end of a session is.
 *
 * @param host the kernel's boot id, which containers share
 * @param instance tells this copy of the library from all others
 */
public record ProcessIdentity(String host, String pidNamespace, long pid, String instance) {
    private static final String VERSION = "1";
    private static final String INSTANCE = UUID.randomUUID().toString();

    public static ProcessIdentity current() throws IOException {
        return new ProcessIdentity(
                Files.readString(Path.of("/proc/sys/kernel/random/boot_id")).strip(),
                Files.readSymbolicLink(Path.of("/proc/self/ns/pid")).toString(),
                ProcessHandle.current().pid(),
                INSTANCE);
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
