package io.kvbridge.internal.libc;

import java.io.File;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/**
 * Finds a socket's file descriptor, which the JDK does not give out, by asking each of the process's for its
 * addresses.
 */
public final class SocketDescriptors {
    private static final int AF_INET = 2;
    private static final int AF_INET6 = 10;
    private static final int SOL_SOCKET = 1;
    private static final int SO_TYPE = 3;
    private static final int SOCK_STREAM = 1;
    private static final int ADDRESS_BYTES = 128;

    private SocketDescriptors() {}

    /** The descriptor of the TCP connection between these ends, which the caller keeps open. */
    public static int find(InetSocketAddress local, InetSocketAddress remote) throws IOException {
        String[] names = new File("/proc/self/fd").list();
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment out = arena.allocate(ADDRESS_BYTES, Long.BYTES);
            MemorySegment size = arena.allocate(ValueLayout.JAVA_INT);
            // A new socket usually has one of the highest numbers.
            for (int i = names == null ? -1 : names.length - 1; i >= 0; i--) {
                int descriptor = Integer.parseInt(names[i]);
                if (local.equals(end("getsockname", descriptor, out, size))
                        && remote.equals(end("getpeername", descriptor, out, size))
                        && SystemCalls.call(
                                        "getsockopt", descriptor, SOL_SOCKET, SO_TYPE, out.address(), size.address())
                                == 0
                        && out.get(ValueLayout.JAVA_INT, 0) == SOCK_STREAM) {
                    return descriptor;
                }
            }
        }
        throw new IOException("the socket's descriptor was not found in /proc/self/fd");
    }

    private static @Nullable InetSocketAddress end(String call, int descriptor, MemorySegment out, MemorySegment size)
            throws IOException {
        size.set(ValueLayout.JAVA_INT, 0, ADDRESS_BYTES);
        int family = SystemCalls.call(call, descriptor, out.address(), size.address()) == 0
                ? out.get(ValueLayout.JAVA_SHORT, 0)
                : 0;
        if (family != AF_INET && family != AF_INET6) {
            return null;
        }
        byte[] host = (family == AF_INET ? out.asSlice(4, 4) : out.asSlice(8, 16)).toArray(ValueLayout.JAVA_BYTE);
        int port = out.get(ValueLayout.JAVA_CHAR.withOrder(ByteOrder.BIG_ENDIAN), 2);
        return new InetSocketAddress(InetAddress.getByAddress(host), port);
    }
}
