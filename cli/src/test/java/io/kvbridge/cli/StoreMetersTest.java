package io.kvbridge.cli;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.InputStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StoreMetersTest {
    /**
     * CI gives the scrape that this leaves to promtool, and checks the alerts' and the dashboard's names against it.
     */
    @Test
    void aSoundDiskTierIsNotSkipped(@TempDir Path disk) throws Exception {
        try (ServedNode node = ServedNode.start(
                        "--memory=8MiB", "--disk=" + disk, "--disk-bytes=64MiB", "--metrics=127.0.0.1:0");
                InputStream in = URI.create(node.metrics()).toURL().openStream()) {
            String scrape = new String(in.readAllBytes(), StandardCharsets.UTF_8);
            assertTrue(scrape.contains("kvbridge_store_skipped{tier=\"disk\"} 0.0"), scrape);
            Files.writeString(Path.of("target/scrape.prom"), scrape);
        }
    }
}
