package io.kvbridge.store.etcd;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.store.Member;
import io.kvbridge.store.Members;
import io.kvbridge.store.testing.EtcdServer;
import io.kvbridge.store.testing.Relay;
import io.kvbridge.store.testing.Wait;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;

@EnabledIfEnvironmentVariable(named = EtcdServer.VARIABLE, matches = ".+")
class RealEtcdTest extends EtcdRig {
    private EtcdServer etcd;

    @BeforeEach
    void start() throws IOException {
        etcd = own(EtcdServer.start(folder));
    }

    @Test
    void nodesJoinAndLeaveAndOtherClustersAreApart() throws IOException {
        Members client = open(LENIENT, etcd.endpoint());
        Members node = open(LENIENT, etcd.endpoint());
        Members other = own(Etcd.at(List.of(etcd.endpoint()), "test2").open());
        other.join(Member.of("other.invalid:1", 1));
        Members.Registration a = node.join(A);
        node.join(B);
        await(client, A, B);
        await(other, Member.of("other.invalid:1", 1));
        assertEquals(
                "{\"version\":1,\"weight\":2.5}",
                etcd.etcdctl("get", "--print-value-only", "kvbridge/test/nodes/[::1]:7000")
                        .strip());

        a.close();
        a.close();
        await(client, B);
        node.close();
        await(client);
        assertThrows(IllegalStateException.class, () -> node.join(A));
        awaitKey(etcd, B, false);
    }

    @Test
    void aNodeWhoseLeaseLapsedGoesAndJoinsAgain() throws IOException {
        Relay link = own(new Relay(etcd.endpoint()));
        Members client = open(QUICK, etcd.endpoint());
        open(QUICK, link.endpoint()).join(A);
        await(client, A);
        link.set(Relay.Mode.BUSY);
        await(client);
        link.set(Relay.Mode.PASS);
        await(client, A);
    }

    @Test
    void closingEndsTheWatch() throws IOException {
        Relay link = own(new Relay(etcd.endpoint()));
        Members members = open(
                new Timing(Duration.ofMinutes(1), QUICK.lease(), QUICK.grace(), Duration.ofHours(1)), link.endpoint());
        Wait.until("it watches", () -> link.requests("POST /v3/watch.*") > 0);
        members.close();
        Wait.until("its connection is closed", link::isIdle);
    }

    @Test
    void aDeletedKeyIsPutAgain() throws IOException {
        open(LENIENT, etcd.endpoint()).join(A);
        awaitKey(etcd, A, true);
        etcd.etcdctl("del", "kvbridge/test/nodes/" + A);
        awaitKey(etcd, A, true);
    }

    @Test
    void anOldIncarnationThatLeavesDoesNotTakeTheNewOneOut() throws IOException {
        Timing slow = new Timing(Duration.ofMinutes(1), Duration.ofHours(1), Duration.ofHours(1), Duration.ofHours(1));
        Members client = open(slow, etcd.endpoint());
        Members.Registration old = client.join(A);
        await(client, A);
        Member restarted = Member.of(A.address(), 3);
        client.join(restarted);
        await(client, restarted);
        old.close();
        client.join(B);
        await(client, restarted, B);
    }

    @Test
    void anEtcdThatStopsOrComesBackEmptyLosesNoNode() throws IOException {
        Members client = open(LENIENT, etcd.endpoint());
        Members node = open(LENIENT, etcd.endpoint());
        node.join(A);
        await(client, A);
        List<Member> before = client.current();

        etcd.kill();
        Members late = open(LENIENT, etcd.endpoint());
        assertEquals(List.of(), late.current());
        etcd.restart(false);
        await(late, A);
        // As after a pause, when etcd finds that every lease has run out.
        for (String lease : etcd.etcdctl("lease", "list").lines().skip(1).toList()) {
            etcd.etcdctl("lease", "revoke", lease);
        }
        awaitKey(etcd, A, true);
        assertSame(before, client.current());
        node.join(B);
        await(client, A, B);
    }

    @Test
    void aWatchWhoseHistoryWasCompactedListsAgain() throws IOException {
        Relay link = own(new Relay(etcd.endpoint()));
        Members client = open(QUICK, link.endpoint());
        etcd.etcdctl("put", "other", "1");
        etcd.etcdctl("put", "other", "2");
        etcd.etcdctl("compact", "3");
        Wait.until("it lists again", () -> link.requests("POST /v3/kv/range.*") > 1);
        open(QUICK, etcd.endpoint()).join(A);
        await(client, A);
    }

    @Test
    void aLinkThatGoesSilentIsLeftForAnotherEndpoint() throws IOException {
        List<Relay> links = List.of(own(new Relay(etcd.endpoint())), own(new Relay(etcd.endpoint())));
        Members client = open(QUICK, links.get(0).endpoint(), links.get(1).endpoint());
        Wait.until("it watches", () -> links.stream().anyMatch(link -> link.requests("POST /v3/watch.*") > 0));
        links.get(links.get(0).requests("POST /v3/watch.*") > 0 ? 0 : 1).set(Relay.Mode.SILENT);
        open(QUICK, etcd.endpoint()).join(A);
        await(client, A);
    }

    @Test
    void keysThatAreNoNodesArePassedOver() throws IOException {
        Map<String, String> keys = Map.of(
                "no address",
                "{\"version\":1,\"weight\":1}",
                "b:1",
                "not JSON",
                "c:1",
                "{\"version\":2,\"weight\":1}",
                "d:1",
                "{\"version\":1,\"weight\":-1}",
                "e:1",
                "[]",
                A.address(),
                "{\"version\":1,\"weight\":1,\"newField\":true}");
        for (Map.Entry<String, String> key : keys.entrySet()) {
            etcd.etcdctl("put", "kvbridge/test/nodes/" + key.getKey(), key.getValue());
        }
        await(open(QUICK, etcd.endpoint()), A);
    }

    @Test
    void aPasswordIsUsedAndARefusalNamesItsCause() throws IOException {
        String password = "pä\"ss word";
        Etcd anonymous = Etcd.at(List.of(etcd.endpoint()), "test");
        new Gateway(anonymous, Duration.ofMinutes(1))
                .call("auth/user/add", Map.of("name", "store", "password", password, "options", Map.of()));
        for (String command : List.of(
                "user add root:root",
                "role add root",
                "user grant-role root root",
                "role add store",
                "role grant-permission store --prefix readwrite kvbridge/test/",
                "user grant-role store store",
                "auth enable")) {
            etcd.etcdctl(command.split(" ", -1));
        }
        assertRefused("wants a user and a password", anonymous);
        assertRefused("invalid user ID or password", anonymous.login("store", "wrong-secret"));
        assertRefused(
                "permission denied", Etcd.at(List.of(etcd.endpoint()), "other").login("store", password));

        Members members = own(EtcdMembers.open(anonymous.login("store", password), LENIENT));
        Members.Registration a = members.join(A);
        await(members, A);
        // That voids the token.
        etcd.restart(true);
        members.join(B);
        await(members, A, B);
        a.close();
        await(members, B);
    }

    static void assertRefused(String cause, Etcd etcd) {
        Timing patient = new Timing(Duration.ofMinutes(1), QUICK.lease(), QUICK.grace(), QUICK.watch());
        String message = assertThrows(IOException.class, () -> EtcdMembers.open(etcd, patient))
                .getMessage();
        assertTrue(message.contains(cause) && !message.contains("wrong-secret"), message);
    }
}
