package io.kvbridge.transport.nixl.internal;

import static org.junit.jupiter.api.Assertions.assertNotEquals;

import io.kvbridge.conformance.ChildJvm;
import io.kvbridge.doubles.Cc;
import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/** A running {@code plain_agent.c}, or its twin in Python. */
final class PlainProcess implements AutoCloseable {
    static final int BYTES = 4 << 20;
    private static Path program;

    private final ChildJvm child;
    private final BufferedReader answers;
    private final PrintStream commands;
    private final long address;
    private final byte[] metadata;

    PlainProcess(Path library, String name, Map<String, String> environment) throws IOException {
        this(name, environment, compile(library));
    }

    PlainProcess(String name, Map<String, String> environment, Path... command) throws IOException {
        ProcessBuilder builder = new ProcessBuilder()
                .directory(Path.of("target").toFile())
                .redirectError(ProcessBuilder.Redirect.INHERIT);
        List.of(command).forEach(word -> builder.command().add(word.toString()));
        builder.command().addAll(List.of(name, Integer.toString(BYTES)));
        builder.environment().putAll(environment);
        builder.environment().put("UCX_LOG_FILE", "stderr");
        child = ChildJvm.start(builder);
        answers = child.process().inputReader(StandardCharsets.UTF_8);
        commands = new PrintStream(child.process().getOutputStream(), true, StandardCharsets.UTF_8);
        String[] greeting = answer().split(" ", 2);
        address = Long.parseUnsignedLong(greeting[0]);
        metadata = HexFormat.of().parseHex(greeting[1]);
    }

    /** What {@code length} bytes of its buffer hold from an offset on, after {@code fill seed}. */
    static byte[] expected(int seed, long offset, int length) {
        byte[] bytes = new byte[length];
        for (int i = 0; i < length; i++) {
            bytes[i] = (byte) ((offset + i) % 251 + seed);
        }
        return bytes;
    }

    long address() {
        return address;
    }

    byte[] metadata() {
        return metadata;
    }

    ChildJvm child() {
        return child;
    }

    /** Thaws it. Over tcp, a source whose reader has left may abort as it wakes, before the thaw has returned. */
    void wake() {
        try {
            child.thaw();
        } catch (IOException e) {
            assertNotEquals(0, child.process().onExit().join().exitValue());
        }
    }

    String ask(String command) throws IOException {
        commands.println(command);
        return answer();
    }

    @Override
    public void close() {
        child.close();
    }

    private String answer() throws IOException {
        String line = answers.readLine();
        if (line == null) {
            throw new EOFException("the plain agent has ended");
        }
        return line;
    }

    private static synchronized Path compile(Path library) throws IOException {
        if (program == null) {
            Path file = Files.createTempDirectory(Path.of("target").toAbsolutePath(), "plain-")
                    .resolve("plain_agent");
            Cc.run(
                    "nixl",
                    List.of(
                            "-Wall",
                            "-Werror",
                            NixlDouble.HEADERS,
                            "-o",
                            file.toString(),
                            "src/test/c/plain_agent.c",
                            library.toString(),
                            "-Wl,--allow-shlib-undefined,-rpath," + library.getParent()));
            program = file;
        }
        return program;
    }
}
