package io.kvbridge.bindings;

import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.kvbridge.doubles.Cc;
import java.io.IOException;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

class UnpackagedLayoutTest {
    @TestFactory
    Stream<DynamicTest> ourOwnDeclarationsMatchTheHeaderThatASettingNames(@TempDir Path scratch) throws IOException {
        return LayoutProbe.libraries(false).stream()
                .map(library -> dynamicTest(library, () -> {
                    assumeTrue(Cc.includeFolder(library).isPresent(), "no setting names the header of " + library);
                    assertTrue(new LayoutProbe(library).check("cc", scratch) > 0);
                }));
    }
}
