package io.kvbridge.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** No test has a cluster, so this one starts the StatefulSet's node on loopback. */
class StoreDeploymentTest {
    @Test
    void theStatefulSetsOptionsStartANodeThatServes(@TempDir Path folder) throws Exception {
        List<String> options = Pattern.compile("(?m)^ +- (--.*)$")
                .matcher(Files.readString(Path.of("../deploy/kubernetes/store.yaml")))
                .results()
                .map(option -> option.group(1)
                        .replace("$(POD_IP)", "127.0.0.1")
                        .replace("kvbridge-store", "localhost")
                        .replace(":9410", ":0")
                        .replace("GiB", "MiB")
                        .replace("/cache", folder.toString()))
                .toList();
        assertEquals("--listen=127.0.0.1:7410", options.getFirst());

        try (ServedNode node = ServedNode.start(options.stream().skip(1).toArray(String[]::new))) {
            var replay = Ran.command("store replay --requests 40 --block-bytes 4096 --json --nodes", node.address());
            assertTrue(replay.json(0).get("hitBlocks").asLong() > 0);
            assertEquals(0, node.stop());
        }
    }
}
