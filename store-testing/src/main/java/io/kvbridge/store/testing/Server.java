package io.kvbridge.store.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A server's process on loopback, with its log in a folder. It ends with this JVM at the latest. */
public abstract class Server implements AutoCloseable {
    final Path folder;

    private volatile @Nullable Process process;
    private final Thread killer = new Thread(this::kill);

    Server(Path folder) throws IOException {
        this.folder = Files.createDirectories(folder);
        Runtime.getRuntime().addShutdownHook(killer);
    }

    /**
     * The program that an environment variable names. CI sets it; without it the tests that need the server are
     * skipped.
     */
    static String program(String variable) {
        return Objects.requireNonNull(System.getenv(variable), "set " + variable + " to the server's program");
    }

    public static int freePort() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }

    final void launch(List<String> command, Map<String, String> environment) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(
                        ProcessBuilder.Redirect.appendTo(folder.resolve("log").toFile()));
        builder.environment().clear();
        builder.environment().put("HOME", folder.toString());
        builder.environment().putAll(environment);
        process = builder.start();
    }

    /** Waits until a GET of the address gives 200. */
    final void awaitHealth(URI health) {
        try (HttpClient http =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build()) {
            HttpRequest request = HttpRequest.newBuilder(health)
                    .timeout(Duration.ofSeconds(10))
                    .build();
            Wait.until(health + " answers", () -> {
                requireAlive();
                return http.sendAsync(request, HttpResponse.BodyHandlers.discarding())
                        .handle((response, _) -> response != null && response.statusCode() == 200)
                        .join();
            });
        }
    }

    private void requireAlive() {
        if (!Objects.requireNonNull(process).isAlive()) {
            try {
                throw new AssertionError("the server has ended:\n" + Files.readString(folder.resolve("log")));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    public final ProcessHandle handle() {
        return Objects.requireNonNull(process).toHandle();
    }

    /** For instance {@code STOP} or {@code CONT}. */
    public final void signal(String name) throws IOException {
        new ProcessBuilder("kill", "-" + name, Long.toString(handle().pid()))
                .start()
                .onExit()
                .join();
    }

    public final void kill() {
        Process running = process;
        if (running != null) {
            running.destroyForcibly().onExit().join();
        }
    }

    @Override
    public final void close() {
        kill();
        Runtime.getRuntime().removeShutdownHook(killer);
    }
}
