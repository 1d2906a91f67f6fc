package io.kvbridge.hwprofiles.worker;

import io.kvbridge.Bridge;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Request;
import io.kvbridge.Settings;
import io.kvbridge.conformance.ChildJvm;
import io.kvbridge.conformance.PeerHost;
import io.kvbridge.hwprofiles.profile.BadInputException;
import io.kvbridge.hwprofiles.profile.Json;
import io.kvbridge.hwprofiles.profile.Profile;
import io.kvbridge.hwprofiles.profile.Suite;
import io.kvbridge.hwprofiles.report.Artifact;
import io.kvbridge.hwprofiles.report.Machine;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;

/**
 * The second node of a run, or one of a fleet, and the calls that reach it. A caller can only name a suite of the node's own profile. It
 * cannot send options, because an option may name a library to load.
 */
public final class PeerNode implements AutoCloseable {
    static final String SECRET_VARIABLE = "KVBRIDGE_SECRET";
    private static final String PREFIX = "qualify/1 ";
    private static final String OFFER = PREFIX + "offer ";
    private static final String READ = PREFIX + "read ";
    private static final String READY = "listening on ";

    /** What the node says of itself. */
    public record Description(Profile profile, Machine machine, List<Artifact> artifacts) {}

    private final Profile profile;
    private final String command;
    private final String host;
    private final Bridge bridge;
    private final Map<String, String> addresses = new HashMap<>();
    private final Map<String, LinkMeter> meters = new HashMap<>();
    private final ArrayDeque<Runnable> closers = new ArrayDeque<>();

    /**
     * Starts to listen. The processes that it starts for a suite listen on further ports of the same host.
     *
     * @param advertise the address at which the other node reaches this one; null for the bridge's default
     */
    public PeerNode(Profile profile, String listen, @Nullable String advertise, Class<?> command) throws IOException {
        this.profile = profile;
        this.command = command.getName();
        host = hostOf(listen);
        Settings settings = Settings.defaults().listen(listen).secret(secret()).onRequest(this::answer);
        bridge = Bridge.start(advertise == null ? settings : settings.advertise(advertise));
    }

    private static String hostOf(String address) {
        return address.substring(0, Math.max(0, address.lastIndexOf(':')));
    }

    public String address() {
        return bridge.address().orElseThrow();
    }

    /** The shared secret, which both nodes must have in their environment. */
    public static String secret() {
        String secret = System.getenv(SECRET_VARIABLE);
        if (secret == null || secret.isEmpty()) {
            throw new BadInputException(
                    "a run across two nodes needs the same " + SECRET_VARIABLE + " on both; set it");
        }
        return secret;
    }

    static Description describe(Job job) throws IOException {
        try (Bridge caller = Bridge.start(Settings.defaults().secret(secret()))) {
            return describe(
                    caller,
                    job.peer(),
                    job.profile(),
                    Duration.ofSeconds(job.profile().startupSeconds()));
        }
    }

    /** Asks the node at an address, which must have this profile. */
    public static Description describe(Bridge caller, String address, Profile profile, Duration timeout)
            throws IOException {
        Description peer = parse(call(caller, address, PREFIX + "describe", timeout), Description.class);
        if (!peer.profile().equals(profile)) {
            throw new IOException("the peer node has another profile, or another definition of it: "
                    + peer.profile().name());
        }
        return peer;
    }

    /** Has the node at {@code to} read from the node at {@code from}. */
    public static LinkMeter.Reading measure(Bridge caller, String from, String to, LinkMeter.Order order)
            throws IOException {
        String offer = call(
                caller, from, OFFER + Json.MAPPER.writeValueAsString(order), Duration.ofMillis(order.timeoutMillis()));
        return parse(call(caller, to, READ + offer, order.whole()), LinkMeter.Reading.class);
    }

    /** The parser's own message could quote a ticket. */
    private static <T> T parse(String json, Class<T> type) throws IOException {
        try {
            return Json.MAPPER.readValue(json, type);
        } catch (JacksonException _) {
            throw new IOException("the other side is not a 'kvbridge qualify-peer' of this version");
        }
    }

    /** The address at which the node runs conformance workers for the job's suite. */
    static String hostWorkers(Job job) throws IOException {
        return dialled(job, call(job, "workers " + job.suite()));
    }

    /** The address of the node's {@code kvbridge serve} for the job's suite. */
    static String serve(Job job) throws IOException {
        return dialled(job, call(job, "serve " + job.suite()));
    }

    private static String dialled(Job job, String address) {
        return hostOf(job.peer()) + address.substring(address.lastIndexOf(':'));
    }

    private static String call(Job job, String message) throws IOException {
        try (Bridge caller = Bridge.start(Settings.defaults().secret(secret()))) {
            return call(
                    caller,
                    job.peer(),
                    PREFIX + message,
                    Duration.ofSeconds(job.profile().startupSeconds()));
        }
    }

    private static String call(Bridge caller, String address, String message, Duration timeout) throws IOException {
        Request request = caller.request(address, message, Options.within(timeout));
        Outcome outcome = request.await();
        return request.reply()
                .orElseThrow(() -> new IOException("no answer from 'kvbridge qualify-peer' at " + address + ": "
                        + outcome.reason() + ": " + outcome.detail()));
    }

    private synchronized String answer(String message) {
        try {
            if (message.equals(PREFIX + "describe")) {
                return Json.MAPPER.writeValueAsString(new Description(profile, Probe.of(profile), Artifact.running()));
            }
            if (message.startsWith(OFFER)) {
                LinkMeter.Order order = parse(message.substring(OFFER.length()), LinkMeter.Order.class);
                return Json.MAPPER.writeValueAsString(meter(order).offer(order));
            }
            if (message.startsWith(READ)) {
                LinkMeter.Offer offer = parse(message.substring(READ.length()), LinkMeter.Offer.class);
                return Json.MAPPER.writeValueAsString(meter(offer.order()).read(offer));
            }
            for (Suite suite : profile.suites()) {
                if (!addresses.containsKey(message) && message.equals(PREFIX + "workers " + suite.name())) {
                    addresses.put(message, startWorkerHost(suite));
                } else if (!addresses.containsKey(message) && message.equals(PREFIX + "serve " + suite.name())) {
                    addresses.put(message, startServe(suite));
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        }
        String address = addresses.get(message);
        if (address == null) {
            throw new IllegalArgumentException("this is 'kvbridge qualify-peer' for the profile " + profile.name());
        }
        return address;
    }

    private LinkMeter meter(LinkMeter.Order order) throws IOException {
        LinkMeter meter = meters.get(order.suite());
        if (meter == null) {
            Suite suite = profile.suites().stream()
                    .filter(one -> one.measuresALink() && one.name().equals(order.suite()))
                    .findFirst()
                    .orElseThrow(() ->
                            new IOException("the profile " + profile.name() + " has no such suite between nodes"));
            meter = new LinkMeter(
                    suite,
                    Settings.defaults()
                            .listen(host + ":0")
                            .advertise(hostOf(address()) + ":0")
                            .secret(secret()));
            closers.push(meter::close);
            meters.put(order.suite(), meter);
        }
        return meter;
    }

    private String startWorkerHost(Suite suite) throws IOException {
        PeerHost workers = new PeerHost(MemoryLocation.of(Suite.HOST).side(suite), secret());
        closers.push(workers::close);
        Bridge door = Bridge.start(
                Settings.defaults().listen(host + ":0").secret(secret()).onRequest(workers));
        closers.push(door::close);
        return door.address().orElseThrow();
    }

    private String startServe(Suite suite) throws IOException {
        List<String> serve = List.of("serve", "--listen=" + host + ":0", "--advertise=" + hostOf(address()) + ":0");
        ChildJvm child = ChildJvm.start(Job.kvbridge(command, suite, serve).builder());
        closers.push(child::close);
        BufferedReader output = child.process().inputReader(StandardCharsets.UTF_8);
        for (String line = output.readLine(); line != null; line = output.readLine()) {
            if (line.startsWith(READY)) {
                Thread.startVirtualThread(() -> output.lines().forEach(System.err::println));
                return line.substring(READY.length());
            }
        }
        throw new IOException("'kvbridge serve' did not start on the peer node; its output there says why");
    }

    @Override
    public void close() {
        bridge.close();
        synchronized (this) {
            closers.forEach(Runnable::run);
            closers.clear();
        }
    }
}
