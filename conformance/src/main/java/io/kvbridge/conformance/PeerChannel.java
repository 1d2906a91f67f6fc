package io.kvbridge.conformance;

import io.kvbridge.Bridge;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Request;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** A worker that a {@link PeerHost} on another node runs. */
final class PeerChannel implements WorkerChannel {
    private final Bridge bridge;
    private final String address;
    private final Options options;
    private final String id;

    /** The other node forgets a worker that has exited. */
    private @Nullable String lastLog;

    PeerChannel(Bridge bridge, String address, String path, Side side, Duration limit) {
        this.bridge = bridge;
        this.address = address;
        // The other node applies the limit itself, and so can say what it was waiting for.
        options = Options.within(limit.multipliedBy(2));
        id = ask("start", path, side.kind, Integer.toString(side.index), hostOf(address), "" + limit.toMillis());
    }

    /** The address of this node that a peer is reached from. Connecting a datagram socket sends nothing. */
    static String localAddressFor(String address) throws IOException {
        try (DatagramSocket socket = new DatagramSocket()) {
            socket.connect(InetAddress.getByName(hostOf(address)), 1);
            String host = socket.getLocalAddress().getHostAddress();
            return host.contains(":") ? "[" + host + "]" : host;
        }
    }

    private static String hostOf(String address) {
        return address.substring(0, Math.max(0, address.lastIndexOf(':')));
    }

    private String ask(String... words) {
        Request request = bridge.request(address, PeerHost.PREFIX + String.join(" ", words), options);
        Outcome outcome = request.await();
        return request.reply().orElseThrow(() -> {
            String cause = "the peer at " + address + " failed with " + outcome.reason() + ": " + outcome.detail();
            return new UncheckedIOException(cause, new IOException(cause));
        });
    }

    @Override
    public String call(String line) {
        return ask("call", id, line);
    }

    @Override
    public void freeze() {
        ask("freeze", id);
    }

    @Override
    public void thaw() {
        ask("thaw", id);
    }

    @Override
    public void kill() {
        ask("kill", id);
    }

    @Override
    public int exit() {
        String[] statusAndLog = ask("exit", id).split(" ", 2);
        lastLog = statusAndLog[1];
        return Integer.parseInt(statusAndLog[0]);
    }

    @Override
    public String log() {
        return lastLog != null ? lastLog : ask("log", id);
    }
}
