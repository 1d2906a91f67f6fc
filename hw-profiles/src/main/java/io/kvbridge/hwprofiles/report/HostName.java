package io.kvbridge.hwprofiles.report;

import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** What a node is called. */
public final class HostName {
    public static final String UNKNOWN = "unknown";
    public static final int LIMIT = 253;

    private HostName() {}

    public static String ofThisMachine() {
        try {
            // Linux tells without a look-up, which may be slow or fail in a container.
            Path file = Path.of("/proc/sys/kernel/hostname");
            return Files.exists(file)
                    ? Files.readString(file).strip()
                    : InetAddress.getLocalHost().getHostName();
        } catch (IOException e) {
            return UNKNOWN;
        }
    }

    /** Letter case does not count, and a name with no domain matches that name in any domain. */
    public static boolean same(String one, String other) {
        return one.equalsIgnoreCase(other)
                || ((!one.contains(".") || !other.contains(".")) && key(one).equals(key(other)));
    }

    /** Equal for any two names that are the {@link #same}. */
    public static String key(String name) {
        int dot = name.indexOf('.');
        boolean address = dot > 0 && Character.isDigit(name.charAt(name.length() - 1));
        return (dot < 0 || address ? name : name.substring(0, dot)).toLowerCase(Locale.ROOT);
    }
}
