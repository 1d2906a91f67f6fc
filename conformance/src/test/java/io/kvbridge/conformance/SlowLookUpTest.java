package io.kvbridge.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Reason;
import io.kvbridge.Request;
import io.kvbridge.Settings;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Name look-ups that never return. The JVM's hosts file is a named pipe that nobody writes, so no server is asked. */
class SlowLookUpTest {
    @Test
    void theyHoldUpNeitherARetireNorAClose(@TempDir Path folder) throws Exception {
        String hosts = folder.resolve("hosts").toString();
        assertEquals(0, new ProcessBuilder("mkfifo", hosts).start().waitFor());
        ChildProgram.check(ChildProgram.command(Caller.class, "-Djdk.net.hosts.file=" + hosts));
    }

    static final class Caller {
        public static void main(String[] arguments) throws IOException {
            Bridge bridge = Bridge.start(Settings.defaults().paths("tcp").drainTimeout(Duration.ofSeconds(20)));
            List<Request> requests = IntStream.range(0, 32)
                    .mapToObj(i -> bridge.request("peer-" + i + ".invalid:1", "", OwnerProcess.NO_DEADLINE))
                    .toList();

            assertEquals(
                    Reason.NONE, bridge.allocate(1, 4096, 1).retire().await().reason());
            assertTrue(requests.stream().allMatch(request -> request.poll().isEmpty()), "a look-up has ended");

            bridge.allocate(1, 4096, 1);
            bridge.close();
            assertTrue(bridge.healthy());
        }

        private Caller() {}
    }
}
