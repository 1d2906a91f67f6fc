package io.kvbridge.bindings;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.kvbridge.bindings.threads.Shortage;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemoryLayout.PathElement;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.charset.StandardCharsets;
import java.util.function.LongConsumer;
import java.util.function.LongToIntFunction;

/**
 * Hands file descriptors to other processes of the same user, over an abstract Unix datagram socket. A request
 * is a 64-bit id, and the answer carries the descriptor or nothing. The JDK's sockets can do neither.
 */
public final class DescriptorSocket implements AutoCloseable {
    private static final int AF_UNIX = 1;
    private static final int SOCK_DGRAM_CLOEXEC = 0x80002;
    private static final int SOL_SOCKET = 1;
    private static final int SO_PASSCRED = 16;
    private static final int SO_RCVTIMEO = 20;
    private static final int SO_SNDTIMEO = 21;
    private static final int SCM_RIGHTS = 1;
    private static final int SCM_CREDENTIALS = 2;
    private static final int MSG_DONTWAIT = 0x40;
    private static final int MSG_CMSG_CLOEXEC = 0x40000000;
    private static final int SHUT_RDWR = 2;
    private static final LongConsumer SHUT_DOWN = open -> Libc.call("shutdown", open, SHUT_RDWR, 0);
    private static final long ADDRESS_BYTES = 110;
    private static final long TIMEOUT_SECONDS = 10;

    /**
     * A {@code msghdr}, its one {@code iovec} and that one's bytes, and a {@code cmsghdr} with a descriptor or a
     * {@code ucred}.
     */
    private static final MemoryLayout MESSAGE = MemoryLayout.structLayout(
            JAVA_LONG.withName("name"),
            JAVA_LONG.withName("nameBytes"),
            JAVA_LONG.withName("vectors"),
            JAVA_LONG.withName("vectorCount"),
            JAVA_LONG.withName("control"),
            JAVA_LONG.withName("controlBytes"),
            JAVA_LONG.withName("flags"),
            JAVA_LONG.withName("data"),
            JAVA_LONG.withName("dataBytes"),
            JAVA_LONG.withName("id"),
            JAVA_LONG.withName("length"),
            JAVA_INT.withName("level"),
            JAVA_INT.withName("type"),
            JAVA_INT.withName("descriptorOrPid"),
            JAVA_INT.withName("uid"),
            JAVA_LONG.withName("gid"));

    private final int socket;

    private DescriptorSocket() throws IOException {
        socket = Libc.checked("socket", "making a Unix socket", AF_UNIX, SOCK_DGRAM_CLOEXEC, 0);
    }

    public static DescriptorSocket listen(String name) throws IOException {
        DescriptorSocket made = new DescriptorSocket();
        try (Arena arena = Arena.ofConfined()) {
            made.setOption(SO_PASSCRED, arena.allocateFrom(JAVA_INT, 1));
            made.call("bind", address(name, arena));
            return made;
        } catch (IOException | RuntimeException | Error e) {
            made.close();
            throw e;
        }
    }

    /**
     * Asks the socket of this name for a descriptor, which the caller closes. Anybody may have taken the name, so
     * check what comes.
     */
    public static int fetch(String name, long id) throws IOException {
        try (DescriptorSocket client = new DescriptorSocket();
                Arena arena = Arena.ofConfined()) {
            MemorySegment timeout = arena.allocateFrom(JAVA_LONG, TIMEOUT_SECONDS, 0);
            client.setOption(SO_SNDTIMEO, timeout);
            client.setOption(SO_RCVTIMEO, timeout);
            // An address that is only a family has the kernel choose a name, to which the answer goes.
            client.call("bind", arena.allocateFrom(ValueLayout.JAVA_SHORT, (short) AF_UNIX));
            client.call("connect", address(name, arena));
            MemorySegment message = message(arena);
            message.set(JAVA_LONG, at("id"), id);
            Libc.checked("sendmsg", "asking for a descriptor", client.socket, message.address(), 0);
            long type = at("type");
            long descriptor = at("descriptorOrPid");
            message.set(JAVA_LONG, at("controlBytes"), at("uid") - at("length"));
            Libc.checked("recvmsg", "waiting for a descriptor", client.socket, message.address(), MSG_CMSG_CLOEXEC);
            if (message.get(JAVA_INT, type) != SCM_RIGHTS) {
                throw new IOException(
                        "no descriptor came: the peer has freed the memory or runs as another user, or one side has run out of descriptors");
            }
            return message.get(JAVA_INT, descriptor);
        }
    }

    /**
     * Waits for one request, and answers it. It returns at once after {@link #shutDown}.
     *
     * @param open gives a descriptor for an id, which this closes; -1 if there is none
     */
    public void answer(LongToIntFunction open) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment message = message(arena);
            message.set(JAVA_LONG, at("name"), arena.allocate(ADDRESS_BYTES).address());
            message.set(JAVA_LONG, at("nameBytes"), ADDRESS_BYTES);
            // There is room for the sender's credentials alone, so the kernel drops any descriptor that it has
            // attached.
            message.set(JAVA_LONG, at("controlBytes"), MESSAGE.byteSize() - at("length"));
            if (Libc.checked("recvmsg", "waiting for a request", socket, message.address(), 0) != Long.BYTES) {
                return;
            }
            boolean sameUser = message.get(JAVA_INT, at("type")) == SCM_CREDENTIALS
                    && message.get(JAVA_INT, at("uid")) == (int) Libc.call("geteuid", 0, 0, 0);
            int descriptor = sameUser ? open.applyAsInt(message.get(JAVA_LONG, at("id"))) : -1;
            try {
                long length = at("uid") - at("length");
                message.set(JAVA_LONG, at("controlBytes"), descriptor < 0 ? 0 : length);
                message.set(JAVA_LONG, at("length"), length);
                message.set(JAVA_INT, at("type"), SCM_RIGHTS);
                message.set(JAVA_INT, at("descriptorOrPid"), descriptor);
                // It fails only for a sender that has left or does not read.
                Libc.call("sendmsg", socket, message.address(), MSG_DONTWAIT);
            } finally {
                if (descriptor >= 0) {
                    Libc.close(descriptor);
                }
            }
        }
    }

    /** Any thread may call. */
    public void shutDown() {
        Shortage.outlast(socket, SHUT_DOWN);
    }

    @Override
    public void close() {
        Libc.close(socket);
    }

    private void call(String function, MemorySegment address) throws IOException {
        Libc.checked(function, function + " on a Unix socket", socket, address.address(), address.byteSize());
    }

    private void setOption(int option, MemorySegment value) throws IOException {
        Libc.checked(
                "setsockopt",
                "setting a socket's option",
                socket,
                SOL_SOCKET,
                option,
                value.address(),
                value.byteSize());
    }

    /** A name that starts with a zero byte lives in the network namespace, and in no file system. */
    private static MemorySegment address(String name, Arena arena) {
        MemorySegment address = arena.allocateFrom(JAVA_BYTE, ("\0\0\0" + name).getBytes(StandardCharsets.US_ASCII));
        address.set(ValueLayout.JAVA_SHORT_UNALIGNED, 0, (short) AF_UNIX);
        return address;
    }

    private static MemorySegment message(Arena arena) {
        MemorySegment message = arena.allocate(MESSAGE);
        message.set(JAVA_LONG, at("vectors"), message.address() + at("data"));
        message.set(JAVA_LONG, at("vectorCount"), 1);
        message.set(JAVA_LONG, at("data"), message.address() + at("id"));
        message.set(JAVA_LONG, at("dataBytes"), Long.BYTES);
        message.set(JAVA_LONG, at("control"), message.address() + at("length"));
        return message;
    }

    private static long at(String field) {
        return MESSAGE.byteOffset(PathElement.groupElement(field));
    }
}
