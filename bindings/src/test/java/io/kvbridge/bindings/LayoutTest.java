package io.kvbridge.bindings;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.kvbridge.doubles.Cc;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

@EnabledOnOs(OS.LINUX)
class LayoutTest {
    static List<String> libraries() throws IOException {
        return LayoutProbe.libraries(true);
    }

    @ParameterizedTest
    @MethodSource("libraries")
    void everySizeOffsetAndConstantIsTheRealHeaders(String library, @TempDir Path scratch) throws Exception {
        assumeTrue(Cc.finds(library, LayoutProbe.header(library)), "no compiler, or no headers of " + library);
        assertTrue(new LayoutProbe(library).check("cc", scratch) > 0);
    }

    @ParameterizedTest
    @MethodSource("libraries")
    void theyAreTheSameOnAarch64(String library, @TempDir Path scratch) throws Exception {
        String compiler = "aarch64-linux-gnu-gcc";
        assumeTrue(Cc.finds(compiler, library, LayoutProbe.header(library)), "no " + compiler + ", or no headers");
        LayoutProbe probe = new LayoutProbe(library);
        probe.expect("__aarch64__", 1);
        assertTrue(probe.check(compiler, scratch) > 1);
    }

    @Test
    void aWrongOffsetFailsTheProbe(@TempDir Path scratch) throws Exception {
        assumeTrue(Cc.finds("verbs", LayoutProbe.header("verbs")), "no compiler, or no headers of verbs");
        LayoutProbe probe = new LayoutProbe("verbs");
        probe.expect("offsetof(struct ibv_gid_entry, gid_index)", 12);
        String complaint = assertThrows(IOException.class, () -> probe.check("cc", scratch))
                .getMessage();
        assertTrue(complaint.contains("the bindings have 12"), complaint);
    }
}
