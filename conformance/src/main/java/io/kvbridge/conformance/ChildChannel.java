package io.kvbridge.conformance;

import io.kvbridge.conformance.worker.WorkerMain;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** A worker that is a child of this process. */
final class ChildChannel implements WorkerChannel {
    private static final int LOG_LINES = 40;
    // Workers live briefly, and spend their time in bulk copies: the optimizing compiler would only slow their start.
    private static final List<String> FLAGS = List.of(
            "-XX:NativeMemoryTracking=summary", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xmx256m", "-ea");

    private final ChildJvm child;
    private final Duration limit;
    private final BlockingQueue<Optional<String>> answers = new LinkedBlockingQueue<>();
    private final ArrayDeque<String> log = new ArrayDeque<>();

    ChildChannel(String path, Side side, String defaultHost, String secret, Duration limit) {
        this.limit = limit;
        JvmCommand command = JvmCommand.of(WorkerMain.class)
                .prefix(side.commandPrefix)
                .flags(FLAGS)
                .flags(side.jvmFlags)
                .environment(side.environment)
                .environment(Map.of(WorkerMain.SECRET, secret))
                .arguments(List.of(path, side.kind, Integer.toString(side.index)))
                .arguments(List.of(Objects.requireNonNullElse(side.listenHost, defaultHost)));
        side.options.forEach((name, value) -> command.arguments(List.of(name, value)));
        child = unchecked(() -> ChildJvm.start(command.builder().redirectError(ProcessBuilder.Redirect.PIPE)));
        Thread.ofPlatform().daemon().start(() -> follow(child.process().errorReader()));
        Thread.ofPlatform().daemon().start(() -> {
            follow(child.process().inputReader());
            answers.add(Optional.empty());
        });
    }

    private void follow(BufferedReader output) {
        try (output) {
            for (String line = output.readLine(); line != null; line = output.readLine()) {
                int answer = line.indexOf(WorkerMain.ANSWER);
                if (answer >= 0) {
                    answers.add(Optional.of(line.substring(answer + WorkerMain.ANSWER.length())));
                } else {
                    remember(line);
                }
            }
        } catch (IOException e) {
            remember("its output ended: " + e.getMessage());
        }
    }

    private synchronized void remember(String line) {
        log.add(line);
        if (log.size() > LOG_LINES) {
            log.remove();
        }
    }

    @Override
    public synchronized String log() {
        return String.join("\n", log);
    }

    @Override
    public String call(String line) {
        return unchecked(() -> {
            child.process().outputWriter().append(line).append('\n').flush();
            Optional<String> answer = answers.poll(limit.toNanos(), TimeUnit.NANOSECONDS);
            if (answer == null) {
                throw new IOException("the worker gave no answer in " + limit.toSeconds() + " s");
            }
            return answer.isPresent() ? answer.get() : died();
        });
    }

    private String died() throws IOException {
        throw new IOException("the worker died with exit status " + exit());
    }

    @Override
    public void freeze() {
        unchecked(() -> {
            child.freeze();
            return this;
        });
    }

    @Override
    public void thaw() {
        unchecked(() -> {
            child.thaw();
            return this;
        });
    }

    @Override
    public void kill() {
        child.kill();
    }

    @Override
    public int exit() {
        return unchecked(() -> {
            try (child) {
                child.process().getOutputStream().close();
                if (!child.process().waitFor(limit)) {
                    throw new IOException("the worker did not exit in " + limit.toSeconds() + " s");
                }
                return child.process().exitValue();
            }
        });
    }

    private interface Step<T> {
        T run() throws IOException, InterruptedException;
    }

    private static <T> T unchecked(Step<T> step) {
        try {
            return step.run();
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
            throw new UncheckedIOException(new InterruptedIOException("interrupted while waiting for a worker"));
        }
    }
}
