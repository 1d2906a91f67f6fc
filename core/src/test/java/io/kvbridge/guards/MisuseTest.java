package io.kvbridge.guards;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Options;
import io.kvbridge.Settings;
import io.kvbridge.View;
import io.kvbridge.sim.TestLog;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class MisuseTest {
    @Test
    void anOptionOrAPathNameWithNoEffectIsWarnedOfOnce() throws IOException {
        List<String> warnings = new ArrayList<>();
        try (var _ = TestLog.capture(false, (message, _) -> warnings.add(message));
                Bridge bridge =
                        Bridge.start(Settings.defaults().listen("127.0.0.1:0").paths("rmda", "plain"))) {
            View view = bridge.allocate(1, 64, 1).claim(0).view();
            bridge.grantRead(Options.defaults().layout("a").readers(2), view);
            bridge.grantRead(Options.defaults().requirePath("plain"), view);
            bridge.grantRead(Options.defaults().requirePath("plain"), view);
        }
        assertEquals(2, warnings.size(), warnings::toString);
        assertTrue(warnings.get(0).startsWith("The path name 'rmda' has no effect"));
        assertTrue(warnings.get(1).startsWith("Options.requirePath has no effect on a read grant"));
    }

    @Test
    void aWildcardIsNoAddressToAdvertise() {
        for (String wildcard : List.of("0.0.0.0:7", "[::]:7")) {
            assertThrows(
                    IllegalArgumentException.class, () -> Settings.defaults().advertise(wildcard));
        }
    }
}
