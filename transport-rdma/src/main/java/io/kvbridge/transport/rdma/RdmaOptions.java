package io.kvbridge.transport.rdma;

import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The options of {@code docs/rdma.md}, checked. */
final class RdmaOptions {
    static final String AUTO = "auto";

    private static final Pattern DEVICE = Pattern.compile("[^:\\s]+(:[1-9][0-9]{0,2})?");

    /** Each is a device, or a device, a colon and a port. Empty stands for all. */
    final List<String> devices;

    /** -1 to choose by type and family. */
    final int gidIndex;

    final String gidType;
    final String addressFamily;

    /** Empty stands for all. */
    final List<Subnet> subnets;

    final int mtuBytes;
    final int serviceLevel;
    final int trafficClass;
    final int partitionIndex;
    final int ackTimeout;
    final boolean pairsAll;

    /** 0 to choose by the number of rails. */
    final int queuePairs;

    final int queueDepth;
    final int readBytes;
    final long windowBytes;
    final long regionBytes;
    final long minRunBytes;
    final boolean relaxedOrdering;
    final String gpuMemory;
    final int ioThreads;
    final long spinNanos;
    final long rejoinNanos;

    private final Map<String, String> given;
    private final Set<String> names = new HashSet<>();

    RdmaOptions(Map<String, String> given) {
        this.given = given;
        devices = devices();
        gidIndex = (int) number("gid-index", -1, 0, 255);
        gidType = choice("gid-type", AUTO, "roce-v2", "roce-v1");
        addressFamily = choice("address-family", AUTO, "ipv4", "ipv6");
        subnets = subnets();
        mtuBytes = Integer.parseInt(choice("mtu", "4096", "2048", "1024", "512", "256"));
        serviceLevel = (int) number("service-level", 0, 0, 15);
        trafficClass = (int) number("traffic-class", 0, 0, 255);
        partitionIndex = (int) number("pkey-index", 0, 0, 65535);
        ackTimeout = (int) number("ack-timeout", 17, 1, 31);
        pairsAll = choice("pairing", "subnet", "all").equals("all");
        queuePairs = (int) number("queue-pairs", 0, 1, 64);
        queueDepth = (int) number("queue-depth", 256, 2, 8192);
        readBytes = (int) number("read-bytes", 256 << 10, 1, 1 << 30);
        windowBytes = number("window-bytes", 16 << 20, 1, 1L << 34);
        regionBytes = number("region-bytes", Long.MAX_VALUE, 4096, Long.MAX_VALUE);
        minRunBytes = number("min-run-bytes", 2048, 0, 1 << 30);
        relaxedOrdering = choice("relaxed-ordering", "true", "false").equals("true");
        gpuMemory = choice("gpu-memory", AUTO, Registrar.DMA_BUF, Registrar.PEER_MEMORY, "staged");
        ioThreads = (int) number("io-threads", 1, 1, 64);
        spinNanos = number("spin-micros", 50, 0, 1_000_000) * 1000;
        rejoinNanos = number("rejoin-millis", 30_000, 1, 86_400_000) * 1_000_000;
    }

    static Set<String> names() {
        return Set.copyOf(new RdmaOptions(Map.of()).names);
    }

    boolean wants(String device) {
        return devices.isEmpty()
                || devices.stream().anyMatch(entry -> deviceOf(entry).equals(device));
    }

    boolean wants(String device, int port) {
        return devices.isEmpty() || devices.contains(device) || devices.contains(device + ":" + port);
    }

    static String deviceOf(String entry) {
        return entry.split(":", 2)[0];
    }

    private List<String> devices() {
        String text = text("devices");
        if (text == null) {
            return List.of();
        }
        List<String> entries = Stream.of(text.split(",", -1)).map(String::strip).toList();
        if (!entries.stream().allMatch(DEVICE.asMatchPredicate())) {
            throw refusal("devices", text, "a list such as mlx5_0,mlx5_1:1");
        }
        return entries;
    }

    private List<Subnet> subnets() {
        String text = text("subnet");
        if (text == null) {
            return List.of();
        }
        try {
            return Stream.of(text.split(",", -1)).map(Subnet::parse).toList();
        } catch (IllegalArgumentException e) {
            throw refusal("subnet", text, "a list such as 10.1.0.0/16,fd00::/64");
        }
    }

    private long number(String name, long usual, long least, long most) {
        String text = text(name);
        if (text == null) {
            return usual;
        }
        String wanted = "a whole number from " + least + " to " + most;
        try {
            long value = Long.parseLong(text);
            if (value < least || value > most) {
                throw refusal(name, text, wanted);
            }
            return value;
        } catch (NumberFormatException e) {
            throw refusal(name, text, wanted);
        }
    }

    /** The first choice is the default. */
    private String choice(String name, String... choices) {
        String text = text(name);
        String chosen = text == null ? choices[0] : text.toLowerCase(Locale.ROOT);
        if (!List.of(choices).contains(chosen)) {
            throw refusal(name, chosen, "one of " + String.join(", ", choices));
        }
        return chosen;
    }

    private @Nullable String text(String name) {
        names.add("rdma." + name);
        String text = given.get("rdma." + name);
        return text == null ? null : text.strip();
    }

    private static IllegalArgumentException refusal(String name, String text, String wanted) {
        return new IllegalArgumentException("the option rdma." + name + " is '" + text + "', and must be " + wanted);
    }
}
