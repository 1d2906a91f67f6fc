package io.kvbridge.transport.nixl.internal;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** The peer is the Python agent of the wheel whose library is under test. */
class RealPythonPeersTest extends RealPlainPeersTest {
    @Override
    PlainProcess startPeer(String name, Map<String, String> environment) throws IOException {
        Path python = library().resolve("../../../../../bin/python").normalize();
        assumeTrue(Files.exists(python), "the library is not a wheel's in a virtual environment");
        Path script = Path.of("src/test/python/plain_agent.py").toAbsolutePath();
        return new PlainProcess(name, environment, python, script);
    }
}
