package io.kvbridge.kv;

import java.math.BigInteger;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The hosts that decode may dial. No name is looked up: a name matches only itself, and never a network. */
final class AllowedHosts {
    private static final Pattern NAME = Pattern.compile("[\\w.-]{1,253}");
    private static final Pattern ADDRESS =
            Pattern.compile("(?:(" + NAME + ")|\\[([0-9A-Fa-f:.]{2,45})(?:%[\\w.-]{1,32})?]):([0-9]{1,5})");
    /** Resolvers disagree on shorter forms and on leading zeros, so those count as names. */
    private static final Pattern IPV4 = Pattern.compile("((0|[1-9][0-9]{0,2})\\.){3}(0|[1-9][0-9]{0,2})");

    private final Set<String> names = new HashSet<>();
    private final List<Network> networks = new ArrayList<>();

    private record Network(InetAddress base, int hostBits) {
        boolean contains(InetAddress address) {
            return address.getAddress().length == base.getAddress().length
                    && prefix(address).equals(prefix(base));
        }

        private BigInteger prefix(InetAddress address) {
            return new BigInteger(1, address.getAddress()).shiftRight(hostBits);
        }
    }

    AllowedHosts(List<String> entries) {
        if (entries.isEmpty()) {
            throw new IllegalArgumentException("name the hosts or networks that decode may dial, or '*' for any");
        }
        entries.forEach(entry -> add(entry.strip().toLowerCase(Locale.ROOT)));
    }

    private void add(String entry) {
        int slash = entry.indexOf('/');
        Optional<InetAddress> base = literal(slash < 0 ? entry : entry.substring(0, slash));
        if (base.isPresent() && (slash < 0 || entry.substring(slash + 1).matches("[0-9]{1,3}"))) {
            int bits = base.get().getAddress().length * Byte.SIZE;
            int prefix = slash < 0 ? bits : Integer.parseInt(entry.substring(slash + 1));
            networks.add(new Network(base.get(), bits - Checks.within(prefix, 0, bits, "the prefix of " + entry)));
        } else if (entry.equals("*") || NAME.matcher(entry).matches()) {
            names.add(entry);
        } else {
            throw new IllegalArgumentException(
                    "'" + entry.replaceAll("\\p{Cc}", "?")
                            + "' is no allowed host: write a name, an IP address, a network such as 10.0.0.0/8, or '*', with no port");
        }
    }

    /** Returns the address, if it is well formed and its host is allowed. */
    String require(String address) {
        Matcher parts = ADDRESS.matcher(address);
        if (!parts.matches()) {
            throw new IllegalArgumentException("a prefill address must be HOST:PORT or [IPV6]:PORT");
        }
        Checks.within(Integer.parseInt(parts.group(3)), 1, 0xFFFF, "the port of a prefill address");
        String host = parts.group(parts.group(1) != null ? 1 : 2).toLowerCase(Locale.ROOT);
        boolean inNetwork = literal(host)
                .filter(ip -> networks.stream().anyMatch(network -> network.contains(ip)))
                .isPresent();
        if (!inNetwork && !names.contains(host) && !names.contains("*")) {
            throw new IllegalArgumentException("the host of " + address + " is not among those that decode may dial");
        }
        return address;
    }

    private static Optional<InetAddress> literal(String host) {
        try {
            return host.contains(":") || IPV4.matcher(host).matches()
                    ? Optional.of(InetAddress.ofLiteral(host))
                    : Optional.empty();
        } catch (IllegalArgumentException malformed) {
            return Optional.empty();
        }
    }
}
