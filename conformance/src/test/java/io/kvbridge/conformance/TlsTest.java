package io.kvbridge.conformance;

import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.kvbridge.Availability;
import io.kvbridge.Bridge;
import io.kvbridge.Lease;
import io.kvbridge.Outcome;
import io.kvbridge.Reason;
import io.kvbridge.Settings;
import io.kvbridge.conformance.Authority.Identity;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(300)
class TlsTest {
    private static final String ANY_PORT = "127.0.0.1:0";

    @TempDir
    static Path folder;

    private static Authority authority;
    private static Authority stranger;
    private static Identity good;

    @BeforeAll
    static void makeCertificates() throws IOException {
        authority = Authority.in(folder);
        stranger = Authority.in(folder);
        good = authority.sign(Authority.LOOPBACK);
    }

    private static Bridge owner(Settings settings) throws IOException {
        return Bridge.start(settings.listen(ANY_PORT).onRequest(message -> message));
    }

    private static Outcome ask(Bridge owner, Settings holder) throws IOException {
        try (Bridge asking = Bridge.start(holder)) {
            return asking.request(owner.address().orElseThrow(), "hello", InProcessPair.PATIENT)
                    .await();
        }
    }

    private static void assertWorks(Settings owner, Settings holder) throws IOException {
        try (Bridge answering = owner(owner)) {
            assertEquals("", ask(answering, holder).detail());
        }
    }

    private static void assertRefused(Settings owner, Settings holder, String cause) throws IOException {
        try (Bridge answering = owner(owner)) {
            Outcome outcome = ask(answering, holder);
            assertEquals(Reason.UNAUTHENTICATED, outcome.reason(), outcome::toString);
            assertTrue(outcome.detail().contains(cause), outcome::toString);
        }
    }

    private static void assertDoesNotStart(Identity identity, String cause) {
        String message = assertThrows(IOException.class, () -> Bridge.start(identity.settings()))
                .getMessage();
        assertTrue(message.contains(cause), message);
    }

    /** The keys change every 256 KiB, and not only every 128 GiB. */
    @TestFactory
    Stream<DynamicTest> tlsConforms() throws IOException {
        Path limits = Files.writeString(folder.resolve("limits"), "jdk.tls.keyLimits=AES/GCM/NoPadding KeyUpdate 2^18");
        Subject subject =
                good.secure(Subject.of("tcp")).sizeScale(0.125).jvmFlags("-Djava.security.properties=" + limits);
        String[] slice = {
            "*.every-byte-*", "*.mid-copy", "*-cancels.before-the-confirm", "*.broken-path-*", "shortage.Line.*"
        };
        return Suite.cases(subject, Boolean.getBoolean("net.all-cases") ? new String[] {"*"} : slice)
                .map(each -> dynamicTest(each.name(), each::check));
    }

    @Test
    void aPipeThatDecryptsIntoTheBlocksOfAnEndedCopyWritesLate(@TempDir Path classes) {
        try (Suite suite = new Suite(NegativeControlsTest.landingEndedCopies(new Mutant(classes))
                .of(good.secure(Subject.of("tcp")).sizeScale(0.125)))) {
            String detail = suite.run("read.destination-cancels.mid-copy").detail();
            assertTrue(detail.startsWith(Violation.LATE_WRITE.toString()), detail);
        }
    }

    @Test
    void neitherBytesNorMessagesCrossTheWireInTheClear() throws IOException {
        assertTrue(crossesInTheClear(Settings.defaults().paths("tcp")));
        assertFalse(crossesInTheClear(good.settings()));
    }

    private static boolean crossesInTheClear(Settings settings) throws IOException {
        String text = "these words are private";
        int port = Relay.freePort();
        try (Relay relay = new Relay();
                Bridge owner = Bridge.start(settings.listen("127.0.0.1:" + port)
                        .advertise(relay.address())
                        .onRequest(message -> message));
                Bridge holder = Bridge.start(settings);
                Lease from = owner.allocate(1, 1 << 18, 1).claim(0);
                Lease to = holder.allocate(1, 1 << 18, 1).claim(0)) {
            relay.forwardTo(port);
            from.pool().block(0, 0).setString(100_000, text);
            assertTrue(holder.read(
                            owner.grantRead(InProcessPair.PATIENT, from.view()).ticket(), to.view())
                    .await()
                    .succeeded());
            assertEquals(text, to.pool().block(0, 0).getString(100_000));
            assertTrue(holder.request(relay.address(), text, InProcessPair.PATIENT)
                    .await()
                    .succeeded());
            return relay.connections().stream().anyMatch(connection -> connection.carried(text));
        }
    }

    @Test
    void anExpiredCertificateOnEitherSideSaysSo() throws IOException {
        Settings expired = authority.signExpired().settings();
        assertRefused(expired, good.settings(), "the peer's TLS certificate has expired");
        assertRefused(good.settings(), expired, "this side's TLS certificate, which has expired");
    }

    @Test
    void anExpiredCertificateThatIsItsOwnCaIsRefusedToo() throws IOException {
        Identity expired = authority.signExpired();
        assertRefused(
                expired.settings(),
                new Identity(good.certificate(), good.key(), expired.certificate()).settings(),
                "has expired");
    }

    @Test
    void anUntrustedCertificateOnEitherSideSaysSo() throws IOException {
        Settings untrusted =
                stranger.sign(Authority.LOOPBACK).trusting(authority).settings();
        assertRefused(untrusted, good.settings(), "the peer's TLS certificate is not trusted");
        assertRefused(good.settings(), untrusted, "this side's TLS certificate is not trusted by the peer");
    }

    @Test
    void aWrongNameSaysSoUnlessItIsTheOneExpected() throws IOException {
        Settings named = authority.sign("DNS:cache.example").settings();
        assertRefused(named, good.settings(), "wrong name");
        assertWorks(named, good.settings().option("tls.name", "cache.example"));
        assertRefused(good.settings(), good.settings().option("tls.name", "cache.example"), "wrong name");
    }

    @Test
    void tlsOnOneSideOnlySaysSo() throws IOException {
        assertRefused(good.settings(), Settings.defaults(), "the peer uses TLS, but this side does not");
        assertRefused(Settings.defaults(), good.settings(), "this side uses TLS, but the peer does not");
    }

    @Test
    void theSecretIsStillChecked() throws IOException {
        assertRefused(good.settings().secret("one"), good.settings().secret("another"), "secrets differ");
    }

    @Test
    void certificatesAreReplacedWithoutARestart(@TempDir Path live) throws IOException {
        Identity files = new Identity(
                Files.copy(good.certificate(), live.resolve("cert")),
                Files.copy(good.key(), live.resolve("key")),
                authority.certificate());
        Identity next = stranger.sign(Authority.LOOPBACK);
        try (Bridge owner = owner(files.settings());
                Bridge connected = Bridge.start(good.settings())) {
            String address = owner.address().orElseThrow();
            assertTrue(connected
                    .request(address, "", InProcessPair.PATIENT)
                    .await()
                    .succeeded());
            Files.copy(next.certificate(), files.certificate(), REPLACE_EXISTING);
            assertTrue(ask(owner, good.settings()).succeeded(), "with half of the files replaced, the old ones serve");
            Files.copy(next.key(), files.key(), REPLACE_EXISTING);
            assertFalse(ask(owner, good.settings()).succeeded());
            assertTrue(ask(owner, good.trusting(stranger).settings()).succeeded());
            assertTrue(connected
                    .request(address, "", InProcessPair.PATIENT)
                    .await()
                    .succeeded());
        }
    }

    @Test
    void aContextServesInPlaceOfFiles() throws Exception {
        authority.openssl("pkcs12 -export -passout pass:x -out own.p12 -in "
                + good.certificate().getFileName() + " -inkey " + good.key().getFileName());
        char[] password = {'x'};
        KeyStore store =
                KeyStore.getInstance(authority.folder().resolve("own.p12").toFile(), password);
        store.setCertificateEntry(
                "ca",
                CertificateFactory.getInstance("X.509")
                        .generateCertificate(new ByteArrayInputStream(Files.readAllBytes(authority.certificate()))));
        KeyManagerFactory keys = KeyManagerFactory.getInstance("PKIX");
        keys.init(store, password);
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(store);
        SSLContext context = SSLContext.getInstance("TLS");
        assertThrows(IOException.class, () -> Bridge.start(Settings.defaults().tls(context)));
        context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
        assertWorks(Settings.defaults().tls(context), good.settings());
        assertThrows(
                IllegalArgumentException.class,
                () -> Bridge.start(good.settings().tls(context)));
    }

    @ParameterizedTest
    @CsvSource({
        "-newkey rsa:2048, -traditional",
        "-newkey ec -pkeyopt ec_paramgen_curve:P-384, -traditional",
        "-newkey ed25519, -outform PEM"
    })
    void theUsualKindsOfKeyAreReadAsAnEditorSavesThem(String newKey, String form) throws IOException {
        Identity made = authority.sign(Authority.LOOPBACK, 1, newKey);
        authority.openssl("pkey -in " + made.key().getFileName() + " -out saved.key " + form);
        String both = Files.readString(made.certificate()) + "\n\n"
                + Files.readString(authority.folder().resolve("saved.key"));
        Path file = Files.writeString(folder.resolve("both.pem"), "\uFEFFa comment\r\n" + both.replace("\n", " \r\n"));
        assertWorks(new Identity(file, file, authority.certificate()).settings(), good.settings());
    }

    @Test
    void aFileThatCannotBeUsedIsNamedWithTheCause() throws IOException {
        Path ca = authority.certificate();
        assertDoesNotStart(new Identity(folder.resolve("absent"), good.key(), ca), "absent does not exist");
        assertDoesNotStart(new Identity(good.key(), good.certificate(), ca), "has no certificate");
        assertDoesNotStart(new Identity(good.certificate(), ca, ca), "has no key");
        assertDoesNotStart(
                new Identity(good.certificate(), authority.folder().resolve("ca.key"), ca), "is not that of");
        authority.openssl(
                "pkey -aes128 -passout pass:x -out locked.key -in " + good.key().getFileName());
        assertDoesNotStart(new Identity(good.certificate(), authority.folder().resolve("locked.key"), ca), "encrypted");
        String message = assertThrows(
                        IllegalArgumentException.class,
                        () -> Bridge.start(Settings.defaults().option("tls.ca", ca.toString())))
                .getMessage();
        assertTrue(message.contains("tls.cert and tls.key are missing"), message);
    }

    @Test
    void aPathThatTlsCannotCarryIsUsedOnlyIfItIsNamed() {
        Function<Settings, List<String>> paths = settings -> Availability.ofPaths(settings).stream()
                .map(Availability::name)
                .sorted()
                .toList();
        assertTrue(paths.apply(Settings.defaults()).contains(SocketPuller.PATH));
        assertEquals(List.of("tcp"), paths.apply(good.settings()));
        assertEquals(List.of(SocketPuller.PATH), paths.apply(good.settings().paths(SocketPuller.PATH)));
    }
}
