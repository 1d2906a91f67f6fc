package io.kvbridge.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.conformance.ChildJvm;
import io.kvbridge.conformance.JvmCommand;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** What only real processes show: signals, the environment, and what is left behind. */
class ProcessesTest {
    private static ChildJvm start(String words, Map<String, String> environment) throws IOException {
        JvmCommand command = JvmCommand.of(Main.class)
                .flags(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"))
                .environment(environment)
                .arguments(List.of(words.split(" ")));
        return ChildJvm.start(command.builder().redirectError(ProcessBuilder.Redirect.PIPE));
    }

    private static Ran finish(ChildJvm child) throws IOException, InterruptedException {
        try (child) {
            String out = child.process().inputReader().readAllAsString();
            String err = child.process().errorReader().readAllAsString();
            return new Ran(child.process().waitFor(), out, err);
        }
    }

    private static String address(ChildJvm serve) throws IOException {
        String line = serve.process().inputReader().readLine();
        assertTrue(line.matches("listening on 127\\.0\\.0\\.1:[1-9]\\d*"), line);
        return line.substring("listening on ".length());
    }

    private static void awaitClient(ChildJvm serve) throws IOException {
        BufferedReader log = serve.process().errorReader();
        String line;
        do {
            line = log.readLine();
            assertNotNull(line, "the server ended");
        } while (!line.contains("A client starts"));
    }

    @Test
    void onlyAClientWithTheServersSecretIsServed() throws Exception {
        try (ChildJvm serve = start("serve --listen 127.0.0.1:0", Map.of("KVBRIDGE_SECRET", "the right words here"))) {
            String handoff = "handoff --json --requests 1 --pool-bytes 32MiB --timeout 100 --peer " + address(serve);
            Ran.command(handoff).assertOneLine(1, "secret");
            Ran wrong = finish(start(handoff, Map.of("KVBRIDGE_SECRET", "the wrong words here")));
            wrong.assertOneLine(1, "secret");
            assertFalse(wrong.toString().contains("words"));
            Ran right = finish(start(handoff, Map.of("KVBRIDGE_SECRET", "the right words here")));
            assertEquals(1, right.json(0).get("succeeded").asInt());
            assertEquals("", right.err());
        }
    }

    @ParameterizedTest
    @CsvSource({
        "handoff --requests 100000, kill",
        "handoff --requests 100000 --mode write, freeze",
        "bench --blocks 8 --seconds 999, kill",
        "bench --blocks 8 --seconds 999, freeze"
    })
    void aPeerThatIsLostEndsTheRunWithExitOne(String words, String loss) throws Exception {
        try (ChildJvm serve = start("serve --listen 127.0.0.1:0", Map.of())) {
            String address = address(serve);
            String timeout = loss.equals("kill") ? "100" : "3";
            var run = CompletableFuture.supplyAsync(
                    () -> Ran.command(words + " --json --pool-bytes 16MiB --timeout", timeout, "--peer", address));
            var started = CompletableFuture.runAsync(
                    () -> {
                        try {
                            awaitClient(serve);
                        } catch (IOException e) {
                            throw new UncheckedIOException(e);
                        }
                    },
                    Executors.newVirtualThreadPerTaskExecutor());
            CompletableFuture.anyOf(run, started).join();
            if (loss.equals("kill")) {
                serve.kill();
            } else {
                serve.freeze();
            }
            Ran ran = run.join();
            ran.assertOneLine(1, "");
            JsonNode result = ran.json(1);
            assertEquals(0, result.path("blocksLeaked").asInt(0));
            assertEquals(
                    result.path("requests").asInt(0),
                    result.path("succeeded").asInt(0) + result.path("failed").asInt(0));
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void endingTheCommandLeavesNoSecondProcess(boolean killed) throws Exception {
        try (ChildJvm command = start("bench --blocks 8 --pool-bytes 1MiB --seconds 999", Map.of())) {
            ProcessHandle parent = command.process().toHandle();
            while (parent.descendants().noneMatch(ProcessesTest::isRunningSecondProcess)) {
                assertTrue(parent.isAlive());
                LockSupport.parkNanos(10_000_000);
            }
            List<ProcessHandle> left = parent.descendants().toList();
            assertTrue(killed ? parent.destroyForcibly() : parent.destroy());
            while (left.stream().anyMatch(process -> process.info().command().isPresent())) {
                LockSupport.parkNanos(10_000_000);
            }
        }
    }

    private static boolean isRunningSecondProcess(ProcessHandle process) {
        ProcessHandle.Info info = process.info();
        return info.command().orElse("").endsWith("/java")
                && info.totalCpuDuration().orElse(Duration.ZERO).toMillis() > 300;
    }
}
