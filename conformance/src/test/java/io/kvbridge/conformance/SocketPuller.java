package io.kvbridge.conformance;

import io.kvbridge.spi.Completion;
import io.kvbridge.spi.CopyTraits;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Transport;
import io.kvbridge.spi.TransportProvider;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

/**
 * A puller that needs nothing native. A thread in the source plays its NIC, and answers reads of registered memory with
 * no word to its bridge. So a frozen source stalls a drain, as it does on a real path that has to be forced.
 */
public final class SocketPuller implements Puller {
    static final String PATH = "pull";
    /** With {@code false}, the source goes on answering after it has closed its end, like one read through CMA. */
    static final String STOPS_READERS = "pull.stops-readers";

    private static final int MAX_READ_BYTES = 64 * 1024;

    private final Map<Long, Memory> registered = new ConcurrentHashMap<>();
    private final boolean stopsReaders;

    public static final class Provider implements TransportProvider {
        @Override
        public String path() {
            return PATH;
        }

        @Override
        public Set<String> optionNames() {
            return Set.of(STOPS_READERS);
        }

        @Override
        public int rank(CopyTraits copy) {
            return 1;
        }

        @Override
        public Transport start(Map<String, String> options) {
            return new SocketPuller(Boolean.parseBoolean(options.getOrDefault(STOPS_READERS, "true")));
        }
    }

    private SocketPuller(boolean stopsReaders) {
        this.stopsReaders = stopsReaders;
    }

    private record Region(Memory memory, Map<Long, Memory> registered) implements Registration {
        @Override
        public byte[] key() {
            return ByteBuffer.allocate(Long.BYTES).putLong(memory.generation()).array();
        }

        @Override
        public void close() {
            registered.remove(memory.generation());
        }
    }

    @Override
    public Registration register(Memory memory) {
        registered.put(memory.generation(), memory);
        return new Region(memory, registered);
    }

    @Override
    public Session open(boolean reads, Consumer<String> broken) throws IOException {
        return reads ? new Reader(broken) : new Server();
    }

    @Override
    public long minRunBytes() {
        return 2048;
    }

    @Override
    public String description() {
        return "reads over a loopback socket";
    }

    @Override
    public boolean simulated() {
        return true;
    }

    @Override
    public void close() {}

    private static ByteBuffer bytesAt(Memory memory, long address, long length) throws IOException {
        for (Memory.Area plane : memory == null ? List.<Memory.Area>of() : memory.planes()) {
            long offset = address - plane.address();
            if (offset >= 0 && offset + length <= plane.extent(memory.blocks())) {
                return plane.segment().asSlice(offset, length).asByteBuffer();
            }
        }
        throw new IOException("the read is outside registered memory");
    }

    private static ByteBuffer fill(SocketChannel socket, ByteBuffer buffer) throws IOException {
        while (buffer.hasRemaining()) {
            if (socket.read(buffer) < 0) {
                throw new EOFException("the other end has closed");
            }
        }
        return buffer.flip();
    }

    /** Either end: one socket, and one thread that runs its tasks in order. */
    private abstract class End implements Session {
        final ExecutorService thread =
                Executors.newSingleThreadExecutor(Thread.ofPlatform().daemon().factory());
        private final List<AutoCloseable> sockets = new ArrayList<>();
        private boolean cut;

        synchronized <T extends Closeable> T own(T socket) throws IOException {
            sockets.add(socket);
            if (cut) {
                socket.close();
            }
            return socket;
        }

        synchronized void cut() {
            cut = true;
            for (AutoCloseable socket : sockets) {
                try {
                    socket.close();
                } catch (Exception e) {
                    throw new IllegalStateException(e);
                }
            }
        }

        @Override
        public boolean stopsReaders() {
            return stopsReaders;
        }

        @Override
        public void close(Runnable readersStopped) {
            thread.execute(readersStopped);
            thread.shutdown();
        }
    }

    private final class Server extends End {
        private final ServerSocketChannel listener = own(ServerSocketChannel.open());
        private volatile boolean accepted;

        Server() throws IOException {
            listener.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            thread.execute(this::serve);
        }

        private void serve() {
            try (SocketChannel socket = own(listener.accept())) {
                accepted = true;
                socket.setOption(StandardSocketOptions.TCP_NODELAY, true);
                while (true) {
                    ByteBuffer read = fill(socket, ByteBuffer.allocate(3 * Long.BYTES));
                    socket.write(bytesAt(registered.get(read.getLong()), read.getLong(), read.getLong()));
                }
            } catch (IOException _) {
                cut();
            }
        }

        @Override
        public byte[] address() {
            return ByteBuffer.allocate(Integer.BYTES)
                    .putInt(listener.socket().getLocalPort())
                    .array();
        }

        @Override
        public void connect(byte[] peerAddress) {}

        @Override
        public Runnable pull(RunPairs runs, byte[] peerKey, Registration destination, Completion completion) {
            throw new IllegalStateException("the core pulled on a source's end");
        }

        @Override
        public void close(Runnable readersStopped) {
            if (stopsReaders || !accepted) {
                cut();
            }
            super.close(readersStopped);
        }
    }

    private final class Reader extends End {
        private final SocketChannel socket = own(SocketChannel.open());
        private final Consumer<String> broken;

        Reader(Consumer<String> broken) throws IOException {
            this.broken = broken;
        }

        @Override
        public byte[] address() {
            return new byte[0];
        }

        @Override
        public void connect(byte[] peerAddress) throws IOException {
            socket.setOption(StandardSocketOptions.TCP_NODELAY, true);
            socket.connect(new InetSocketAddress(
                    InetAddress.getLoopbackAddress(),
                    ByteBuffer.wrap(peerAddress).getInt()));
        }

        @Override
        public Runnable pull(RunPairs runs, byte[] peerKey, Registration destination, Completion completion) {
            AtomicBoolean cancelled = new AtomicBoolean();
            thread.execute(() -> {
                try {
                    while (!cancelled.get() && runs.next(MAX_READ_BYTES)) {
                        ByteBuffer read = ByteBuffer.allocate(3 * Long.BYTES).put(peerKey);
                        socket.write(read.putLong(runs.fromAddress())
                                .putLong(runs.length())
                                .flip());
                        fill(socket, bytesAt(((Region) destination).memory(), runs.toAddress(), runs.length()));
                    }
                    if (runs.remaining() > 0) {
                        completion.failed("it was cancelled");
                    }
                } catch (IOException e) {
                    cut();
                    completion.failed(e.toString());
                    broken.accept(e.toString());
                }
                completion.stopped();
            });
            return () -> cancelled.set(true);
        }

        @Override
        public void close(Runnable readersStopped) {
            cut();
            super.close(readersStopped);
        }
    }
}
