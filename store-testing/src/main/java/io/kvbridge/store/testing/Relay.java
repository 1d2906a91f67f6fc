package io.kvbridge.store.testing;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** Stands between a client and an HTTP server on loopback, and misbehaves on demand. */
public final class Relay implements AutoCloseable {
    /** What happens to bytes from now on. */
    public enum Mode {
        PASS,
        /** Every request is answered with 503. */
        BUSY,
        /** Everything is swallowed, as by a cut link. */
        SILENT,
        /** An answer ends after its first 64 KiB. */
        CUT_ANSWERS,
        /** An answer stalls after its first 64 KiB. */
        STALL_ANSWERS,
        /** Requests to delete are answered with 403. */
        NO_DELETES
    }

    private static final int FIRST_BYTES = 64 << 10;

    private final ServerSocket listener = new ServerSocket(0, 200, InetAddress.getLoopbackAddress());
    private final URI server;
    private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
    private final List<String> requests = Collections.synchronizedList(new ArrayList<>());
    private final AtomicLong answeredBytes = new AtomicLong();
    private volatile Mode mode = Mode.PASS;

    public Relay(URI server) throws IOException {
        this.server = server;
        Thread.ofVirtual().start(this::accept);
    }

    public URI endpoint() {
        return URI.create("http://127.0.0.1:" + listener.getLocalPort());
    }

    public void set(Mode mode) {
        this.mode = mode;
    }

    /** Whether no connection is open. */
    public boolean isIdle() {
        return sockets.isEmpty();
    }

    /** How many request lines so far match. */
    public long requests(String pattern) {
        return List.copyOf(requests).stream()
                .filter(line -> line.matches(pattern))
                .count();
    }

    /** How many bytes the server has sent, over all connections. */
    public long answeredBytes() {
        return answeredBytes.get();
    }

    private void accept() {
        while (!listener.isClosed()) {
            try {
                Socket client = listener.accept();
                sockets.add(client);
                Socket upstream = new Socket(InetAddress.getLoopbackAddress(), server.getPort());
                sockets.add(upstream);
                AtomicLong answered = new AtomicLong();
                Thread.ofVirtual().start(() -> pump(client, upstream, true, answered));
                Thread.ofVirtual().start(() -> pump(upstream, client, false, answered));
            } catch (IOException closedOrRefused) {
                requests.add("no connection");
            }
        }
    }

    private void pump(Socket from, Socket to, boolean upward, AtomicLong answered) {
        try (from;
                to) {
            to.setTcpNoDelay(true);
            byte[] bytes = new byte[16 << 10];
            // A stream that has lost bytes is never heard again.
            boolean lost = false;
            for (int count; (count = from.getInputStream().read(bytes)) > 0; ) {
                String line = upward
                        ? new String(bytes, 0, Math.min(count, 600), StandardCharsets.ISO_8859_1)
                                .lines()
                                .findFirst()
                                .orElse("")
                        : "";
                if (line.matches("[A-Z]+ /.* HTTP/1.1")) {
                    requests.add(line);
                    answered.set(0);
                    if (mode == Mode.BUSY || (mode == Mode.NO_DELETES && line.contains("?delete"))) {
                        String status = mode == Mode.BUSY ? "503 Slow Down" : "403 Forbidden";
                        from.getOutputStream()
                                .write(("HTTP/1.1 " + status + "\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
                                        .getBytes(StandardCharsets.ISO_8859_1));
                        lost = true;
                    }
                }
                answeredBytes.addAndGet(upward ? 0 : count);
                boolean late = !upward && answered.addAndGet(count) > FIRST_BYTES;
                if (late && mode == Mode.CUT_ANSWERS) {
                    return;
                }
                lost |= mode == Mode.SILENT || (late && mode == Mode.STALL_ANSWERS);
                if (!lost) {
                    to.getOutputStream().write(bytes, 0, count);
                }
            }
        } catch (IOException eitherSideClosed) {
            // Both are closed now, which is all that a relay has to say.
        } finally {
            sockets.remove(from);
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
        for (Socket socket : sockets) {
            socket.close();
        }
    }
}
