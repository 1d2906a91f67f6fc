package io.kvbridge.cli.peer;

import io.kvbridge.cli.console.Failure;
import io.kvbridge.conformance.ChildJvm;
import io.kvbridge.conformance.JvmCommand;
import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;

/** A {@code serve} on loopback that a command starts for itself, and that never outlives it. */
public record SecondProcess(ChildJvm child, String address) {
    public static final String READY = "listening on ";

    /** It was given the user's options, so what it says of them is passed on as the command's own. */
    private static final String REFUSAL = "kvbridge: ";

    /** Starting a JVM is not connecting, so a short {@code --timeout} does not apply. */
    private static final Duration START_LIMIT = Duration.ofMinutes(2);

    /** Returns once it listens. */
    public static SecondProcess start(JvmCommand serve) {
        // Pass on tuning flags, but not those of agents and debuggers, whose ports and files would clash.
        List<String> tuning = ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
                .filter(flag -> flag.startsWith("-XX:") || flag.startsWith("-Xm"))
                .toList();
        ChildJvm child;
        try {
            child = ChildJvm.start(serve.flags(tuning).builder().redirectErrorStream(true));
        } catch (IOException e) {
            throw Failure.failed("cannot start a second process: " + e.getMessage());
        }
        CompletableFuture<String> address = new CompletableFuture<>();
        Thread.ofPlatform().name("kvbridge-second-process").daemon().start(() -> follow(child, address));
        try {
            return new SecondProcess(
                    child,
                    address.orTimeout(START_LIMIT.toSeconds(), TimeUnit.SECONDS).join());
        } catch (CompletionException e) {
            child.kill();
            throw e.getCause() instanceof Failure refusal
                    ? refusal
                    : Failure.failed("the second process did not start to listen");
        }
    }

    /** Reads all of the process's output. A native library that printed to a full pipe would stall. */
    private static void follow(ChildJvm child, CompletableFuture<String> address) {
        try (BufferedReader output = child.process().inputReader(StandardCharsets.UTF_8)) {
            for (String line = output.readLine(); line != null; line = output.readLine()) {
                if (line.startsWith(READY)) {
                    address.complete(line.substring(READY.length()));
                } else if (line.startsWith(REFUSAL) && !address.isDone()) {
                    address.completeExceptionally(Failure.usage(line.substring(REFUSAL.length())));
                } else {
                    System.err.println(line);
                }
            }
            address.completeExceptionally(new EOFException());
        } catch (IOException e) {
            address.completeExceptionally(e);
        }
    }
}
