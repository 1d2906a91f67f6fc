package io.kvbridge.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

class TlsOptionsTest {
    private static final String BENCH = "bench --json --blocks 16 --pool-bytes 4MiB --seconds 0.1 --warmup-seconds 0.1";

    /** On one host the bytes never enter a socket, and only the ring's wake-ups are encrypted. */
    @ParameterizedTest
    @CsvSource({"tcp, tcp+tls", "local, local/ring"})
    void bothProcessesUseTheCertificate(String transport, String path, @TempDir Path folder) throws Exception {
        String openssl = "openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=cache.example";
        assertEquals(
                0,
                new ProcessBuilder(openssl.split(" ", -1))
                        .directory(folder.toFile())
                        .start()
                        .waitFor());
        Path certificate = folder.resolve("cert");
        JsonNode result = Ran.command(
                        BENCH + " --tls-name cache.example --transport",
                        transport,
                        "--tls-cert",
                        certificate,
                        "--tls-ca",
                        certificate,
                        "--tls-key",
                        folder.resolve("key"))
                .json(0);
        assertEquals(path, result.path("path").asString());
    }

    @Test
    void aMissingOptionOrFileIsAUsageError() {
        Ran.command("serve --tls-cert cert.pem").assertOneLine(2, "all three");
        Ran.command("serve --tls-cert absent.pem --tls-key k --tls-ca c").assertOneLine(2, "absent.pem does not exist");
    }
}
