package io.kvbridge.cli.store;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.kvbridge.Bridge;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.micrometer.BridgeMetrics;
import io.kvbridge.store.StoreNode;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.Tags;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToDoubleFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Serves a node's figures to Prometheus, and its health to a supervisor. It asks for no secret. */
public final class MetricsServer implements AutoCloseable {
    private static final Pattern OF_TIER =
            Pattern.compile("(" + String.join("|", StoreConnection.TIERS) + ")(\\p{Upper}.*)");

    private final HttpServer server;
    private final String host;
    private final PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final Map<String, Meter> meters = new HashMap<>();
    private Map<String, Long> figures = Map.of();

    /** Takes the port at once, so that a bad address is found before the node starts. */
    public MetricsServer(String address) {
        try {
            URI uri = URI.create("http://" + address);
            Failure.require(
                    uri.getHost() != null && uri.getPort() >= 0,
                    "--metrics needs HOST:PORT or [IPV6]:PORT, not '" + address + "'");
            host = uri.getHost();
            server = HttpServer.create(new InetSocketAddress(host, uri.getPort()), 0);
        } catch (IOException | IllegalArgumentException e) {
            throw Failure.usage("--metrics: cannot listen on '" + address + "': " + e.getMessage());
        }
    }

    /** Starts to answer, and returns the URL of the metrics. */
    public String serve(StoreNode node, Bridge bridge) {
        BridgeMetrics.of(bridge).bindTo(registry);
        server.createContext("/metrics", exchange -> answer(exchange, 200, scrape(node)));
        server.createContext("/health", exchange -> {
            boolean healthy = node.figures().getOrDefault("healthy", 0L) == 1;
            answer(exchange, healthy ? 200 : 503, healthy ? "healthy\n" : "unhealthy\n");
        });
        server.setExecutor(Thread::startVirtualThread);
        server.start();
        return "http://" + host + ":" + server.getAddress().getPort() + "/metrics";
    }

    private synchronized String scrape(StoreNode node) {
        figures = node.figures();
        List.copyOf(meters.keySet()).stream()
                .filter(name -> !figures.containsKey(name))
                .forEach(name -> registry.remove(Objects.requireNonNull(meters.remove(name))));
        figures.keySet().forEach(name -> meters.computeIfAbsent(name, this::register));
        return registry.scrape();
    }

    /**
     * A tier or a tenant in the figure's name becomes a label: {@code diskHitsTotal} is {@code
     * kvbridge_store_hits_total{tier="disk"}}.
     */
    private Meter register(String figure) {
        String[] parts = (figure.equals("entries") ? "memoryEntries" : figure).split(":", 2);
        Matcher ofTier = OF_TIER.matcher(parts[0]);
        Tags tags = parts.length == 2
                ? Tags.of("tenant", parts[1])
                : ofTier.matches() ? Tags.of("tier", ofTier.group(1)) : Tags.empty();
        String words = (ofTier.matches() ? ofTier.group(2) : parts[0])
                .replaceFirst("Total$", "")
                .replaceAll("(?<=.)(\\p{Upper})", ".$1")
                .toLowerCase(Locale.ROOT);
        String name = "kvbridge.store." + words;
        String description = "The store's " + words.replace('.', ' ');
        ToDoubleFunction<MetricsServer> value = self -> self.figures.getOrDefault(figure, 0L);
        return parts[0].endsWith("Total")
                ? FunctionCounter.builder(name, this, value)
                        .description(description)
                        .tags(tags)
                        .register(registry)
                : Gauge.builder(name, this, value)
                        .description(description)
                        .tags(tags)
                        .register(registry);
    }

    private static void answer(HttpExchange exchange, int status, String text) throws IOException {
        try (exchange) {
            byte[] body = text.getBytes(StandardCharsets.UTF_8);
            exchange.getResponseHeaders().set("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
            exchange.sendResponseHeaders(status, body.length);
            exchange.getResponseBody().write(body);
        }
    }

    @Override
    public void close() {
        server.stop(0);
    }
}
