package io.kvbridge.cli.peer;

import io.kvbridge.Settings;
import io.kvbridge.cli.console.ByteSize;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.console.Output;
import io.kvbridge.cli.memory.LocalBridge;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.TreeSet;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.node.ObjectNode;

/** Answers clients, limits their number and their memory, and frees a silent client's memory. */
public final class Server implements AutoCloseable {
    /** A client that sends nothing for this many ticks, of a second each, is dropped. */
    static final int SILENT_TICKS = 10;

    static final int MAX_SESSIONS = 64;
    private static final Logger LOG = LoggerFactory.getLogger(Server.class);

    private final Map<String, Class<? extends Job>> kinds;
    private final MemoryBudget budget;
    private final Map<String, Session> sessions = new ConcurrentHashMap<>();
    private final ScheduledExecutorService clock = Executors.newSingleThreadScheduledExecutor(
            Thread.ofPlatform().name("kvbridge-serve").daemon().factory());
    private final LocalBridge node;

    /** Starts to listen. */
    public Server(Settings settings, Map<String, Class<? extends Job>> kinds, MemoryBudget budget) {
        this.kinds = kinds;
        this.budget = budget;
        // Jackson's first use is slow, and would otherwise count against the first client's timeout.
        Message.JSON.convertValue(
                new Message(Message.VERSION, "", Message.PING, Message.JSON.createObjectNode()), Message.class);
        this.node = new LocalBridge(settings.onRequest(this::answer));
    }

    /** Starts to look for silent clients. */
    @SuppressWarnings("FutureReturnValueIgnored") // It runs until the clock is shut down.
    public void watchClients() {
        // Count ticks rather than time. Otherwise a server that was itself frozen would drop every client on waking.
        clock.scheduleWithFixedDelay(this::tick, 1, 1, TimeUnit.SECONDS);
    }

    public String address() {
        return node.bridge().address().orElseThrow();
    }

    void tick() {
        sessions.forEach((id, session) -> {
            if (session.silentTicks.incrementAndGet() > SILENT_TICKS && sessions.remove(id, session)) {
                LOG.info("A client has gone silent; freeing its memory");
                Thread.startVirtualThread(session::end);
            }
        });
    }

    private String answer(String text) {
        Message.Reply reply;
        try {
            reply = new Message.Reply("", false, Message.JSON.valueToTree(dispatch(text)));
        } catch (JacksonException e) {
            reply = refusal(
                    e.getCause() instanceof Failure bad
                            ? bad
                            : Failure.failed("the message is not one that 'kvbridge serve' reads"));
        } catch (RuntimeException e) {
            LOG.debug("A request failed", e);
            reply = refusal(Failure.of(e));
        }
        ObjectNode fields = Message.JSON.valueToTree(reply);
        return Message.JSON.writeValueAsString(fields.put(Message.ADVERTISED, address()));
    }

    private static Message.Reply refusal(Failure failure) {
        LOG.info("Refused a client: {}", Output.plain(failure.getMessage()));
        return new Message.Reply(failure.getMessage(), failure.isUnavailable(), Message.JSON.createObjectNode());
    }

    private Object dispatch(String text) {
        int version = Message.JSON.readTree(text).path("version").asInt(0);
        Failure.require(
                version == Message.VERSION,
                "it speaks version " + Message.VERSION + " of the command's messages, and the client " + version);
        Message message = Message.JSON.readValue(text, Message.class);
        if (message.verb().equals(Message.OPEN)) {
            return open();
        }
        Session session = sessions.get(message.session());
        if (session == null) {
            throw Failure.failed(
                    "it has restarted, or heard nothing from this client for " + SILENT_TICKS + " seconds");
        }
        session.silentTicks.set(0);
        switch (message.verb()) {
            case Message.PING -> {}
            case Message.START -> session.start(Message.JSON.treeToValue(message.body(), Message.Start.class));
            case Message.CLOSE -> {
                sessions.remove(message.session());
                Waits.within(session.end(), Duration.ofSeconds(1));
            }
            default -> {
                return session.answer(message);
            }
        }
        return true;
    }

    private synchronized String open() {
        Failure.require(sessions.size() < MAX_SESSIONS, "it is busy with " + MAX_SESSIONS + " clients, its limit");
        String id = UUID.randomUUID().toString();
        sessions.put(id, new Session());
        return id;
    }

    @Override
    public void close() {
        clock.shutdownNow();
        // Ending a session waits for its running call, which may be using memory that closing the bridge unmaps.
        sessions.values().forEach(Session::end);
        node.close();
    }

    /** One client: opened, then started, then ended. */
    private final class Session implements RunningJob.Body {
        private final AtomicInteger silentTicks = new AtomicInteger();
        private @Nullable RunningJob service;
        private @Nullable Message current;
        private Runnable onRetired = () -> {};
        private boolean ended;

        synchronized void start(Message.Start start) {
            Class<? extends Job> kind = kinds.get(start.kind());
            if (kind == null || service != null || ended) {
                throw Failure.failed("a client starts one job, which is one of " + new TreeSet<>(kinds.keySet()));
            }
            Job job = Message.JSON.treeToValue(start.job(), kind);
            Runnable releaseBudget = budget.reserve(job);
            try {
                service = job.start(node);
                onRetired = releaseBudget;
            } finally {
                if (service == null) {
                    releaseBudget.run();
                }
            }
            LOG.info("A client starts {} with {}", start.kind(), ByteSize.show(job.memoryBytes()));
        }

        synchronized Object answer(Message message) {
            if (service == null) {
                throw Failure.failed("the client has no job");
            }
            current = message;
            return service.answer(message.verb(), this);
        }

        @Override
        public <T> T as(Class<T> type) {
            return Message.JSON.treeToValue(Objects.requireNonNull(current).body(), type);
        }

        /** Quarantined memory stays counted against the limit, since it is still mapped. */
        synchronized CompletionStage<Void> end() {
            RunningJob ending = service;
            service = null;
            ended = true;
            return ending == null
                    ? CompletableFuture.completedStage(null)
                    : ending.retire().thenRun(onRetired);
        }
    }
}
