package io.kvbridge.store.etcd;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.kvbridge.store.Members;
import io.kvbridge.store.testing.EtcdServer;
import io.kvbridge.store.testing.Relay;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;

@EnabledIfEnvironmentVariable(named = EtcdServer.VARIABLE, matches = ".+")
class RealClusterTest extends EtcdRig {
    @Test
    void theLossOfTheMemberInUseIsOutlasted() throws IOException {
        List<EtcdServer> cluster = EtcdServer.cluster(folder, 3);
        List<Relay> links = new ArrayList<>();
        for (EtcdServer member : cluster) {
            links.add(own(new Relay(own(member).endpoint())));
        }
        Members members = open(LENIENT, links.stream().map(Relay::endpoint).toArray(URI[]::new));
        Members.Registration a = members.join(A);
        await(members, A);
        cluster.get(IntStream.range(0, 3)
                        .filter(i -> links.get(i).requests("POST /v3/watch.*") > 0)
                        .findFirst()
                        .orElseThrow())
                .kill();
        members.join(B);
        await(members, A, B);
        a.close();
    }

    @Test
    void tlsIsVerifiedInBothDirections() throws IOException {
        Path ours = certificate("ours", "127.0.0.1");
        Path other = certificate("other", "127.0.0.2");
        Path key = folder.resolve("ours.key");
        EtcdServer server = own(EtcdServer.start(
                folder,
                "--cert-file",
                ours.toString(),
                "--key-file",
                key.toString(),
                "--client-cert-auth",
                "--trusted-ca-file",
                ours.toString()));
        Etcd etcd = Etcd.at(List.of(server.endpoint()), "test");
        Members members = own(EtcdMembers.open(etcd.tls(ours, key, ours), LENIENT));
        members.join(A);
        await(members, A);

        RealEtcdTest.assertRefused("TLS with " + server.endpoint() + " failed", etcd);
        RealEtcdTest.assertRefused("TLS with " + server.endpoint() + " failed", etcd.tls(ours, key, other));
        URI byName = URI.create("https://localhost:" + server.endpoint().getPort());
        RealEtcdTest.assertRefused("localhost", Etcd.at(List.of(byName), "test").tls(ours, key, ours));
    }

    @Test
    void aCaAloneServesWhereEtcdAsksForNoCertificate() throws IOException {
        Path ours = certificate("ours", "127.0.0.1");
        EtcdServer server = own(EtcdServer.start(
                folder,
                "--cert-file",
                ours.toString(),
                "--key-file",
                folder.resolve("ours.key").toString()));
        Members members =
                own(EtcdMembers.open(Etcd.at(List.of(server.endpoint()), "test").tls(ours), LENIENT));
        members.join(A);
        await(members, A);
    }

    private Path certificate(String name, String address) throws IOException {
        String openssl =
                "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout NAME.key -out NAME -subj /O=NAME -addext subjectAltName=IP:";
        Process process = new ProcessBuilder((openssl.replace("NAME", name) + address).split(" ", -1))
                .directory(folder.toFile())
                .start();
        assertEquals(0, process.onExit().join().exitValue());
        return folder.resolve(name);
    }
}
