package io.kvbridge.transport.nixl.internal;

import io.kvbridge.conformance.Subject;
import io.kvbridge.conformance.Suite;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

class RealConformanceTest {
    /** Each case asks for the library, because a factory that is skipped leaves no trace in the report. */
    @TestFactory
    Stream<DynamicTest> theRealLibraryConforms() {
        return Suite.cases(Subject.of("nixl"))
                .map(each -> DynamicTest.dynamicTest(each.name(), () -> {
                    RealNixl.require();
                    each.check();
                }));
    }
}
