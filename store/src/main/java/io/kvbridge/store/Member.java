package io.kvbridge.store;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One node of a store, as its clients know it. Immutable. */
public final class Member {
    private static final Pattern ADDRESS = Pattern.compile("([\\w.-]{1,253}|\\[[\\w:.%]{2,64}]):([1-9]\\d{0,4})");

    private final String address;
    private final double weight;

    private Member(String address, double weight) {
        this.address = address;
        this.weight = weight;
    }

    /**
     * A node at an address. Keys are placed by the address's text, so every client must spell it alike; letter case
     * does not matter.
     *
     * @param address {@code HOST:PORT} or {@code [IPV6]:PORT}
     * @param weight the node's share of the keys, relative to the other nodes' weights: for instance its memory in
     *     GiB
     * @throws IllegalArgumentException if the address is malformed, or the weight is not a positive number
     */
    public static Member of(String address, double weight) {
        Matcher parts = ADDRESS.matcher(address);
        if (!parts.matches() || Integer.parseInt(parts.group(2)) > 65535) {
            throw new IllegalArgumentException(
                    "a node's address must be HOST:PORT or [IPV6]:PORT, with a port from 1 to 65535, but is '"
                            + address.substring(0, Math.min(address.length(), 300))
                                    .replaceAll("\\p{C}", "?") + "'");
        }
        if (!(weight > 0) || Double.isInfinite(weight)) {
            throw new IllegalArgumentException(
                    "the weight of " + address + " must be a positive number, but is " + weight);
        }
        return new Member(address.toLowerCase(Locale.ROOT), weight);
    }

    /** Where the node listens. */
    public String address() {
        return address;
    }

    /** The node's share of the keys, relative to the others'. */
    public double weight() {
        return weight;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Member that && address.equals(that.address) && weight == that.weight;
    }

    @Override
    public int hashCode() {
        return address.hashCode();
    }

    @Override
    public String toString() {
        return address;
    }
}
