package io.kvbridge.cli;

import io.kvbridge.conformance.ChildJvm;
import io.kvbridge.conformance.JvmCommand;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** A {@code kvbridge store serve} on loopback, in a process of its own. */
record ServedNode(ChildJvm child, String address, String metrics) implements AutoCloseable {
    static ServedNode start(String... options) throws IOException {
        return start(Map.of(), options);
    }

    static ServedNode start(Map<String, String> environment, String... options) throws IOException {
        ChildJvm child = ChildJvm.start(JvmCommand.of(Main.class)
                .environment(environment)
                .flags(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"))
                .arguments(List.of("store", "serve", "--json", "--listen=127.0.0.1:0"))
                .arguments(List.of(options))
                .builder());
        BufferedReader output = child.process().inputReader(StandardCharsets.UTF_8);
        JsonNode ready = JsonMapper.shared().readTree(output.readLine());
        return new ServedNode(
                child,
                ready.required("address").asString(),
                ready.path("metrics").asString(""));
    }

    /** Sends SIGTERM, and returns the exit code. */
    int stop() throws InterruptedException {
        child.process().toHandle().destroy();
        return child.process().waitFor();
    }

    @Override
    public void close() {
        child.kill();
    }
}
