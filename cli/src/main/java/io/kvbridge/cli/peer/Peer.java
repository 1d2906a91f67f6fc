package io.kvbridge.cli.peer;

import io.kvbridge.Bridge;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Request;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.console.Seconds;
import java.time.Duration;
import tools.jackson.core.JacksonException;

/** A client's session with a running {@code serve}. */
public final class Peer implements AutoCloseable {
    private static final Duration PING_INTERVAL = Duration.ofSeconds(2);
    private static final Duration WAIT_BETWEEN_PINGS = Duration.ofMillis(500);
    private static final Options GOODBYE = Options.within(Duration.ofSeconds(2));

    private final Bridge bridge;
    private final String address;
    private final Options withinTimeout;
    private final Thread pinger =
            Thread.ofPlatform().name("kvbridge-ping").daemon().unstarted(this::keepAlive);
    private final Thread onExit = new Thread(this::sayGoodbye, "kvbridge-goodbye");
    private String session;
    private volatile boolean skipGoodbye;

    private Peer(Bridge bridge, String address, Options withinTimeout, String session) {
        this.bridge = bridge;
        this.address = address;
        this.withinTimeout = withinTimeout;
        this.session = session;
    }

    /** Opens a session within the timeout, which then also bounds how long the peer may stay silent. */
    public static Peer connect(Bridge bridge, String address, Duration timeout) {
        Peer peer = new Peer(bridge, address, Options.within(timeout), "");
        Request open;
        try {
            open = peer.send(Message.OPEN, true, peer.withinTimeout);
        } catch (IllegalArgumentException e) {
            throw Failure.usage("--peer: " + e.getMessage());
        }
        peer.session = peer.replyTo(open, String.class);
        peer.pinger.start();
        Runtime.getRuntime().addShutdownHook(peer.onExit);
        try {
            peer.requireReachable(Message.JSON
                    .readTree(open.reply().orElseThrow())
                    .path(Message.ADVERTISED)
                    .asString(address));
        } catch (RuntimeException e) {
            peer.close();
            throw e;
        }
        return peer;
    }

    /**
     * Blocks travel through the address that the server advertises, which may not be the one in {@code --peer}. Pings
     * this session there, so that another server at that address fails the check too.
     */
    private void requireReachable(String advertised) {
        if (advertised.equals(address)) {
            return;
        }
        try {
            new Peer(bridge, advertised, withinTimeout, session).callWithinTimeout(Message.PING, true, Boolean.class);
        } catch (Failure e) {
            throw Failure.failed("the peer at " + address + " answers, but it advertises " + advertised
                    + ", which does not lead to it from here. Restart it with --advertise " + address + ". ("
                    + e.getMessage() + ")");
        }
    }

    /** Has the server set up its side of a job, which takes a while. */
    public PendingReply<Boolean> start(String kind, Job job) {
        return begin(Message.START, new Message.Start(kind, Message.JSON.valueToTree(job)), Boolean.class);
    }

    public <T> T call(String verb, Object body, Class<T> reply) {
        return begin(verb, body, reply).await();
    }

    /** Sends a message and returns at once, so that both sides can work. */
    public <T> PendingReply<T> begin(String verb, Object body, Class<T> reply) {
        Request request = send(verb, body, Options.within(Seconds.LONGEST));
        return () -> {
            await(request);
            return replyTo(request, reply);
        };
    }

    /** Waits for an operation that has a long deadline. Cancels it if the peer does not answer a ping in time. */
    public Outcome await(Operation operation) {
        while (!Waits.within(operation.verdict(), WAIT_BETWEEN_PINGS)) {
            try {
                callWithinTimeout(Message.PING, true, Boolean.class);
            } catch (Failure e) {
                operation.cancel();
                throw e;
            }
        }
        return operation.await();
    }

    /** Sends a message that the server answers at once, and waits no longer than the timeout. */
    public <T> T callWithinTimeout(String verb, Object body, Class<T> reply) {
        return replyTo(send(verb, body, withinTimeout), reply);
    }

    public String address() {
        return address;
    }

    private Request send(String verb, Object body, Options options) {
        Message message = new Message(Message.VERSION, session, verb, Message.JSON.valueToTree(body));
        return bridge.request(address, Message.JSON.writeValueAsString(message), options);
    }

    private <T> T replyTo(Request request, Class<T> type) {
        Outcome outcome = request.await();
        if (!outcome.succeeded()) {
            skipGoodbye = true;
            throw Failure.failed("the peer at " + address + " failed", outcome);
        }
        try {
            Message.Reply reply = Message.JSON.readValue(request.reply().orElseThrow(), Message.Reply.class);
            if (reply.error().isEmpty()) {
                return Message.JSON.treeToValue(reply.body(), type);
            }
            String refusal = "the peer at " + address + " refused: " + reply.error();
            throw reply.notHere() ? Failure.unavailable(refusal) : Failure.failed(refusal);
        } catch (JacksonException e) {
            throw Failure.failed("the peer at " + address + " is a bridge, but not a 'kvbridge serve' of this version");
        }
    }

    private void keepAlive() {
        try {
            while (true) {
                Thread.sleep(PING_INTERVAL);
                send(Message.PING, true, Options.within(PING_INTERVAL));
            }
        } catch (InterruptedException | IllegalStateException e) {
            // The session or the bridge has closed.
        }
    }

    /** Lets the server free this client's memory now. Otherwise it does so once the pings stop. */
    private void sayGoodbye() {
        if (!skipGoodbye) {
            send(Message.CLOSE, true, GOODBYE).await();
        }
    }

    /** Makes {@link #close} send nothing, for a server that is about to be killed. */
    public void closeWithoutGoodbye() {
        skipGoodbye = true;
    }

    @Override
    public void close() {
        pinger.interrupt();
        try {
            Runtime.getRuntime().removeShutdownHook(onExit);
        } catch (IllegalStateException exiting) {
            return;
        }
        sayGoodbye();
    }

    /** A message whose answer is still to come. */
    public interface PendingReply<T> {
        /** Waits for the answer, for as long as the peer answers pings. */
        T await();
    }
}
