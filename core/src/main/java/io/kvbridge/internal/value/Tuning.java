package io.kvbridge.internal.value;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;

/** The core's options, parsed and checked. {@code docs/settings.md} says what each does. */
public final class Tuning {
    public static final String TLS_CERT = "tls.cert";
    public static final String TLS_KEY = "tls.key";
    public static final String TLS_CA = "tls.ca";
    public static final String TLS_NAME = "tls.name";

    public final int windowBytes;
    public final int stagingWindows;
    public final int ioThreads;
    public final int bulkPipes;
    public final long spinNanos;
    public final long forceAfterNanos;
    public final long peerTimeoutNanos;
    public final long addressTimeoutNanos;
    public final long probeTimeoutNanos;
    public final long seriesExpiryNanos;
    public final long maxPinnedBlocksPerPeer;

    /** -1 to leave it to the kernel. */
    public final int numaNode;

    /** The NIC whose NUMA node to use instead; empty if none was named. */
    public final String numaNic;

    public final int maxPeers;
    public final int maxRetries;
    public final boolean quarantineUnstoppedReaders;

    private final Map<String, String> options;
    private final Set<String> known = new TreeSet<>();

    /** Refuses an option that is neither the core's nor one of {@code transportOptions}. */
    public Tuning(Map<String, String> options, Collection<String> transportOptions) {
        this.options = options;
        int cores = Runtime.getRuntime().availableProcessors();
        windowBytes = (int) number("window-bytes", 4 << 20, 16, 1 << 28);
        stagingWindows = (int) number("staging-windows", 16, 1, 1024);
        ioThreads = (int) number("io-threads", cores < 8 ? 1 : 1 + Math.min(4, cores / 4), 1, 64);
        bulkPipes = (int) number("bulk-pipes", Math.clamp(ioThreads - 1, 2, 16), 1, 16);
        spinNanos = TimeUnit.MICROSECONDS.toNanos(number("spin-micros", 500, 0, 1_000_000));
        forceAfterNanos = millis("force-after-millis", 50);
        peerTimeoutNanos = millis("peer-timeout-millis", 20_000);
        addressTimeoutNanos = millis("address-timeout-millis", 2_000);
        probeTimeoutNanos = millis("probe-timeout-millis", 10_000);
        seriesExpiryNanos = millis("series-expiry-millis", 600_000);
        maxPinnedBlocksPerPeer = number("max-pinned-blocks-per-peer", 1L << 28, 1, Long.MAX_VALUE);
        String node = text("numa-node", "-1", "-?[0-9]{1,18}|[a-zA-Z][\\w.-]{0,63}", "a whole number or a NIC's name");
        numaNic = Character.isLetter(node.charAt(0)) ? node : "";
        numaNode = numaNic.isEmpty() ? (int) number("numa-node", -1, -1, 1023) : -1;
        maxPeers = (int) number("max-peers", 4096, 1, 1 << 20);
        maxRetries = (int) number("max-retries", 8, 0, 1000);
        quarantineUnstoppedReaders = flag("quarantine-unstopped-readers");
        known.addAll(List.of(TLS_CERT, TLS_KEY, TLS_CA, TLS_NAME));
        known.addAll(transportOptions);
        for (String name : options.keySet()) {
            if (!known.contains(name)) {
                throw new IllegalArgumentException(
                        "there is no option '" + Result.printable(name) + "'; there are " + String.join(", ", known));
            }
        }
    }

    private long millis(String name, long fallback) {
        return TimeUnit.MILLISECONDS.toNanos(number(name, fallback, 1, Limits.TIMEOUT.toMillis()));
    }

    private long number(String name, long fallback, long least, long most) {
        String text = text(name, Long.toString(fallback), "-?[0-9]{1,18}", "a whole number");
        return Limits.within(Long.parseLong(text), least, most, "the option " + name);
    }

    private boolean flag(String name) {
        return Boolean.parseBoolean(text(name, "false", "(?i)true|false", "true or false"));
    }

    private String text(String name, String fallback, String form, String expected) {
        known.add(name);
        String text = options.getOrDefault(name, fallback);
        if (!text.matches(form)) {
            throw new IllegalArgumentException(
                    "the option " + name + " must be " + expected + ", but is '" + Result.printable(text) + "'");
        }
        return text;
    }
}
