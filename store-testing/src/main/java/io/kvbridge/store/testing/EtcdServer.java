package io.kvbridge.store.testing;

import java.io.IOException;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One member of a real etcd cluster. */
public final class EtcdServer extends Server {
    public static final String VARIABLE = "KVBRIDGE_ETCD";

    private final List<String> command = new ArrayList<>();
    private final URI endpoint;
    /** Plain HTTP, even where the endpoint is not. */
    private final URI metrics;

    private int lives;

    private EtcdServer(Path folder, List<String> peers, int index, List<String> options) throws IOException {
        super(folder);
        endpoint = URI.create((options.contains("--cert-file") ? "https" : "http") + "://127.0.0.1:" + freePort());
        metrics = URI.create("http://127.0.0.1:" + freePort());
        String cluster = IntStream.range(0, peers.size())
                .mapToObj(i -> "m" + i + "=" + peers.get(i))
                .collect(Collectors.joining(","));
        command.addAll(List.of(
                program(VARIABLE),
                "--name",
                "m" + index,
                "--initial-cluster",
                cluster,
                "--listen-peer-urls",
                peers.get(index),
                "--initial-advertise-peer-urls",
                peers.get(index),
                "--listen-client-urls",
                endpoint.toString(),
                "--advertise-client-urls",
                endpoint.toString(),
                "--listen-metrics-urls",
                metrics.toString(),
                "--bcrypt-cost",
                "4"));
        command.addAll(options);
        launch();
    }

    /** Starts so many members, and waits until they have a leader. */
    public static List<EtcdServer> cluster(Path folder, int size, String... options) throws IOException {
        List<String> peers = new ArrayList<>();
        for (int i = 0; i < size; i++) {
            peers.add("http://127.0.0.1:" + freePort());
        }
        List<EtcdServer> members = new ArrayList<>();
        for (int i = 0; i < size; i++) {
            members.add(new EtcdServer(folder.resolve("etcd-" + i), peers, i, List.of(options)));
        }
        members.forEach(EtcdServer::awaitHealth);
        return members;
    }

    public static EtcdServer start(Path folder, String... options) throws IOException {
        return cluster(folder, 1, options).getFirst();
    }

    private void launch() throws IOException {
        launch(
                Stream.concat(
                                command.stream(),
                                Stream.of(
                                        "--data-dir",
                                        folder.resolve("data-" + lives).toString()))
                        .toList(),
                Map.of());
    }

    private void awaitHealth() {
        awaitHealth(metrics.resolve("/health"));
    }

    /** Kills it if it runs, and starts it at the same address. */
    public void restart(boolean withItsData) throws IOException {
        kill();
        lives += withItsData ? 0 : 1;
        launch();
        awaitHealth();
    }

    public URI endpoint() {
        return endpoint;
    }

    public URI metrics() {
        return metrics.resolve("/metrics");
    }

    /** Runs the {@code etcdctl} that lies beside etcd, and returns what it printed. */
    public String etcdctl(String... arguments) throws IOException {
        List<String> words = new ArrayList<>(List.of(
                Path.of(program(VARIABLE)).resolveSibling("etcdctl").toString(),
                "--endpoints",
                endpoint.toString(),
                "--command-timeout=60s",
                "--dial-timeout=60s"));
        words.addAll(List.of(arguments));
        Process process = new ProcessBuilder(words).redirectErrorStream(true).start();
        String printed = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        if (process.onExit().join().exitValue() != 0) {
            throw new AssertionError(words + " failed: " + printed);
        }
        return printed;
    }
}
