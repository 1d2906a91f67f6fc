package io.kvbridge.store.etcd;

import static org.junit.jupiter.api.Assertions.assertEquals;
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
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;

/** What one client of 1,000 simulated nodes asks of a real etcd. docs/store-members.md multiplies it out. */
@EnabledIfEnvironmentVariable(named = EtcdServer.VARIABLE, matches = ".+")
class RealLoadTest extends EtcdRig {
    private static final int NODES = 1000;
    private static final int PUTS_AT_ONCE = 100;

    @Test
    void aClientListsTheNodesOnceAndThenHearsOnlyOfChanges() throws IOException {
        EtcdServer etcd = own(EtcdServer.start(folder));
        Gateway gateway = new Gateway(Etcd.at(List.of(etcd.endpoint()), "test"), Duration.ofMinutes(1));
        String lease =
                gateway.call("lease/grant", Map.of("TTL", 3600)).path("ID").asString("");
        for (int first = 0; first < NODES; first += PUTS_AT_ONCE) {
            announce(gateway, lease, first, PUTS_AT_ONCE);
        }

        Relay link = own(new Relay(etcd.endpoint()));
        Duration hour = Duration.ofHours(1);
        Members client = open(new Timing(Duration.ofMinutes(1), QUICK.lease(), hour, hour), link.endpoint());
        assertEquals(NODES, client.current().size());
        announce(gateway, lease, NODES, 1);
        Wait.until("it watches", () -> client.current().size() == NODES + 1);
        long atStart = link.answeredBytes();
        announce(gateway, lease, NODES + 1, 1);
        Wait.until("it hears of a join", () -> client.current().size() == NODES + 2);
        long forAChange = link.answeredBytes() - atStart;

        assertEquals(2, link.requests(".*"));
        assertTrue(atStart < 210_000, atStart + " bytes at the start");
        assertTrue(forAChange < 400, forAChange + " bytes for a change");
    }

    private static void announce(Gateway gateway, String lease, int first, int count) throws IOException {
        NodeKeys keys = new NodeKeys("test");
        List<Map<String, Map<String, Object>>> puts = IntStream.range(first, first + count)
                .mapToObj(node -> Map.of("request_put", keys.put(Member.of(node + ".invalid:7410", 1), 1, lease)))
                .toList();
        gateway.call("kv/txn", Map.of("success", puts));
    }
}
