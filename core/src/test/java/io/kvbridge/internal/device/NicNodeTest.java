package io.kvbridge.internal.device;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NicNodeTest {
    @TempDir
    Path sys;

    @Test
    void aNicHasTheNodeOfItsPciDevice() throws IOException {
        Path function = Files.createDirectories(sys.resolve("devices/0000:81:00.0/virtio2"));
        Files.writeString(function.resolveSibling("numa_node"), "3\n");
        Files.createSymbolicLink(
                Files.createDirectories(sys.resolve("infiniband/mlx5_0")).resolve("device"), function.getParent());
        Files.createSymbolicLink(
                Files.createDirectories(sys.resolve("net/eth0")).resolve("device"), function);
        Files.createDirectories(sys.resolve("net/lo"));

        assertEquals(
                List.of(3, 3, -1), List.of(NicNode.of(sys, "mlx5_0"), NicNode.of(sys, "eth0"), NicNode.of(sys, "lo")));
    }

    @Test
    void aBridgeDoesNotStartWithANicThatIsNotThere() {
        String message = assertThrows(
                        IllegalArgumentException.class,
                        () -> Bridge.start(Settings.defaults().option("numa-node", "mlx5_99")))
                .getMessage();
        assertTrue(message.contains("'mlx5_99' is in neither"), message);
    }
}
