package io.kvbridge.store.etcd;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.kvbridge.store.Members;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EtcdTest extends EtcdRig {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "etcd:2379",
                "ftp://etcd",
                "http://user:secret@etcd:2379",
                "http://etcd:2379/v3",
                "http://etcd:99999"
            })
    void aMalformedEndpointIsRefusedWithoutBeingQuoted(String endpoint) {
        String message = assertThrows(
                        IllegalArgumentException.class, () -> Etcd.at(List.of(URI.create(endpoint)), "test"))
                .getMessage();
        assertEquals(
                "an etcd endpoint must be http://HOST:PORT or https://HOST:PORT, with no user, password or path",
                message);
    }

    @Test
    void otherMisuseIsRefused() {
        List<URI> plain = List.of(URI.create("http://127.0.0.1:2379/"));
        assertThrows(IllegalArgumentException.class, () -> Etcd.at(List.of(), "test"));
        assertThrows(IllegalArgumentException.class, () -> Etcd.at(plain, "a/b"));
        assertThrows(
                IllegalArgumentException.class, () -> Etcd.at(plain, "test").tls(SSLContext.getDefault()));
    }

    @Test
    void aServerThatNeverAnswersHoldsUpNeitherOpenNorJoinNorClose() throws IOException {
        ServerSocket silent = own(new ServerSocket(0, 50, InetAddress.getLoopbackAddress()));
        Timing hasty = new Timing(Duration.ofMillis(100), QUICK.lease(), QUICK.grace(), QUICK.watch());
        Members members = open(hasty, URI.create("http://127.0.0.1:" + silent.getLocalPort()));
        members.join(A).close();
        assertEquals(List.of(), members.current());
    }
}
