package io.kvbridge.transport.rdma.guest;

import io.kvbridge.Settings;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** The Soft-RoCE guest of {@code scripts/rxe-vm}, seen from inside: the source is at one end of both links, the reader at the other. */
final class Guest {
    static final String SOURCE_DEVICES = "rxe0,rxe2";
    static final String READER_DEVICES = "rxe1,rxe3";
    static final List<String> JVM_FLAGS =
            List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmx256m");

    /** Emulation on a busy host stretches everything, and no check here is about time. */
    static final Duration PATIENCE = Duration.ofMinutes(2);

    static final Map<String, String> OPTIONS = Map.of(
            "spin-micros", "0",
            "rdma.spin-micros", "0",
            "rdma.queue-pairs", "2",
            "probe-timeout-millis", Long.toString(PATIENCE.toMillis()),
            "peer-timeout-millis", Long.toString(PATIENCE.toMillis()));

    private Guest() {}

    /** The checks change network devices, which they must do to no other machine's. */
    static boolean isHere() {
        return Files.isExecutable(Path.of("/usr/sbin/rxe-link"));
    }

    /** Each further option is {@code name=value}. */
    static Settings settings(String devices, String... more) {
        Settings settings =
                Settings.defaults().paths("rdma", "tcp").drainTimeout(PATIENCE).option("rdma.devices", devices);
        for (Map.Entry<String, String> option : OPTIONS.entrySet()) {
            settings = settings.option(option.getKey(), option.getValue());
        }
        for (String option : more) {
            String[] parts = option.split("=", 2);
            settings = settings.option(parts[0], parts[1]);
        }
        return settings;
    }

    static void link(int link, String state) throws IOException {
        run("rxe-link " + link + " " + state);
    }

    /** Applies to what the source sends on a link, which is the data. */
    static void netem(int link, String effect) throws IOException {
        run("tc qdisc replace dev veth" + 2 * link + " root netem limit 100000 " + effect);
    }

    static void clearNetem(int link) throws IOException {
        run("tc qdisc del dev veth" + 2 * link + " root");
    }

    static long bytesSentOn(int link) throws IOException {
        return Long.parseLong(Files.readString(Path.of("/sys/class/net/veth" + 2 * link + "/statistics/tx_bytes"))
                .strip());
    }

    /** Runs a command whose words have no spaces, and returns its output. */
    static String run(String command) throws IOException {
        Process process = new ProcessBuilder(command.split(" ", -1))
                .redirectErrorStream(true)
                .start();
        String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        if (process.onExit().join().exitValue() != 0) {
            throw new IOException(command + " failed: " + output);
        }
        return output;
    }

    static void check(boolean holds, String otherwise) {
        if (!holds) {
            throw new AssertionError(otherwise);
        }
    }
}
