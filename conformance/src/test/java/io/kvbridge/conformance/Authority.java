package io.kvbridge.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.kvbridge.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;

/** A CA in a folder, and the certificates that it signs, made by the {@code openssl} command. */
record Authority(Path folder) {
    static final String LOOPBACK = "IP:127.0.0.1";
    private static final String NEW_EC_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:P-256";

    record Identity(Path certificate, Path key, Path authorities) {
        Settings settings() {
            return Settings.defaults().tls(certificate, key, authorities);
        }

        Identity trusting(Authority other) {
            return new Identity(certificate, key, other.certificate());
        }

        Subject secure(Subject subject) {
            return subject.option("tls.cert", certificate.toString())
                    .option("tls.key", key.toString())
                    .option("tls.ca", authorities.toString())
                    .expectPath("+tls");
        }
    }

    static Authority in(Path parent) throws IOException {
        Authority made = new Authority(Files.createTempDirectory(parent, "ca"));
        made.openssl("req -x509 -nodes -keyout ca.key -out ca.pem -days 2 " + NEW_EC_KEY + " -subj /CN="
                + made.folder.getFileName());
        return made;
    }

    Path certificate() {
        return folder.resolve("ca.pem");
    }

    Identity sign(String names) throws IOException {
        return sign(names, 1, NEW_EC_KEY);
    }

    Identity signExpired() throws IOException {
        return sign(LOOPBACK, -1, NEW_EC_KEY);
    }

    Identity sign(String names, int days, String newKey) throws IOException {
        String id = UUID.randomUUID().toString();
        openssl("req -nodes -subj /CN=node -keyout %s.key -out %1$s.csr %s -addext subjectAltName=%s"
                .formatted(id, newKey, names));
        openssl("x509 -req -in %s.csr -out %1$s.pem -CA ca.pem -CAkey ca.key -copy_extensions copy -days %d"
                .formatted(id, days));
        return new Identity(folder.resolve(id + ".pem"), folder.resolve(id + ".key"), certificate());
    }

    void openssl(String arguments) throws IOException {
        Process process = new ProcessBuilder(("openssl " + arguments).split(" ", -1))
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .start();
        String output = process.inputReader().readAllAsString();
        assertEquals(0, process.onExit().join().exitValue(), output);
    }
}
