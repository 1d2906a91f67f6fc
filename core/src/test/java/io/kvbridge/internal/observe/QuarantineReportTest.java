package io.kvbridge.internal.observe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Options;
import io.kvbridge.Pool;
import io.kvbridge.QuarantinedException;
import io.kvbridge.Settings;
import io.kvbridge.internal.value.StageGate;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class QuarantineReportTest {
    @Test
    void aQuarantineShowsInTheDumpAndTheRecording(@TempDir Path folder) throws IOException {
        Duration brief = Duration.ofMillis(1);
        CompletableFuture<Void> deviceWork = new CompletableFuture<>();
        try (Recording recording = new Recording();
                Bridge bridge = Bridge.start(
                        Settings.defaults().listen("127.0.0.1:0").grace(brief).drainTimeout(brief))) {
            recording.start();
            Pool pool = bridge.allocate(1, 64, 1);
            Grant grant = bridge.grantRead(
                    Options.defaults(), pool.claim(0).view().after(new StageGate(deviceWork, deviceWork)));
            grant.cancel();
            assertThrows(QuarantinedException.class, grant::await);
            String dump = bridge.dump();
            assertTrue(dump.matches("(?s).*UNHEALTHY.*QUARANTINED, waiting for proof.*CANCELLED.*, gated.*"), dump);
            recording.dump(folder.resolve("bridge.jfr"));
            deviceWork.complete(null);
        }
        assertEquals(
                List.of("read-grant"),
                RecordingFile.readAllEvents(folder.resolve("bridge.jfr")).stream()
                        .filter(event -> event.getEventType().getName().equals("io.kvbridge.Quarantine"))
                        .map(event -> event.getString("operation"))
                        .toList());
    }
}
