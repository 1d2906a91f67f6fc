package io.kvbridge.internal.value;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** {@code HOST:PORT} or {@code [IPV6]:PORT}, not yet resolved. */
public record Address(String host, int port) {
    private static final Pattern FORM =
            Pattern.compile("(?:([\\w.-]{1,253})|\\[([0-9A-Fa-f:.]{2,45}(?:%[\\w.-]{1,32})?)]):([0-9]{1,5})");

    public static Address parse(String text) {
        var parts = FORM.matcher(text.strip());
        if (!parts.matches() || Integer.parseInt(parts.group(3)) > 0xFFFF) {
            throw new IllegalArgumentException("'" + Result.printable(text)
                    + "' is not an address: write HOST:PORT or [IPV6]:PORT, with a port from 0 to 65535");
        }
        return new Address(parts.group(parts.group(1) != null ? 1 : 2), Integer.parseInt(parts.group(3)));
    }

    /** Reads one address, or several with commas between them. */
    public static List<Address> parseList(String text) {
        String[] each = text.split(",", Limits.ADDRESSES + 1);
        if (each.length > Limits.ADDRESSES) {
            throw new IllegalArgumentException("a bridge can have at most " + Limits.ADDRESSES + " addresses");
        }
        return Arrays.stream(each).map(Address::parse).toList();
    }

    /** The host's IP address, if it is written as one and so needs no look-up. */
    public @Nullable InetAddress literal() {
        try {
            return InetAddress.ofLiteral(host);
        } catch (IllegalArgumentException isAName) {
            return null;
        }
    }

    /** Looks the host up, which may block. */
    public InetSocketAddress resolve() throws UnknownHostException {
        return new InetSocketAddress(InetAddress.getByName(host), port);
    }

    @Override
    public String toString() {
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }
}
