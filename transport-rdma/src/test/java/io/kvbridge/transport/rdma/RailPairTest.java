package io.kvbridge.transport.rdma;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.kvbridge.transport.rdma.verbs.Gid;
import io.kvbridge.transport.rdma.verbs.QueuePair;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

final class RailPairTest {
    @Test
    void railsInOneSubnetAreAllLinked() {
        assertEquals("0-0x4 1-1x4 0-1x4 1-0x4", links(address(8, 1, 1), address(8, 1, 1)));
    }

    @Test
    void railsWithSubnetsOfTheirOwnKeepToThemInWhateverOrderTheyAreNamed() {
        assertEquals("0-1x8 1-0x8", links(address(8, 1, 2), address(8, 2, 1)));
    }

    @Test
    void aRailWhosePartnerIsGoneIsLeftAlone() {
        assertEquals("0-1x8", links(address(8, 2), address(8, 1, 2)));
    }

    @Test
    void routedRailsAreAllLinked() {
        assertEquals("0-0x4 0-1x4", links(address(8, 1), address(8, 2, 3)));
    }

    @Test
    void eitherEndMayAskForLinksBetweenSubnets() {
        SessionAddress usual = address(8, 1, 2);
        SessionAddress all = new SessionAddress(true, usual.rails(), usual.queuePairs());

        assertEquals("0-0x4 1-1x4 0-1x4 1-0x4", links(usual, all));
        assertEquals("0-0x4 1-1x4 0-1x4 1-0x4", links(all, usual));
    }

    @Test
    void whenQueuePairsRunShortEveryRailStillHasALink() {
        assertEquals("0-0x1 1-1x1 2-2x1", links(address(1, 1, 1, 1), address(8, 1, 1, 1)));
    }

    private static String links(SessionAddress reader, SessionAddress source) {
        return RailPair.between(reader, source).stream()
                .map(link -> link.reader().rail() + "-" + link.source().rail() + "x" + link.sendQueues())
                .collect(Collectors.joining(" "));
    }

    private static SessionAddress address(int queuePairs, int... subnets) {
        List<RailAddress> rails = IntStream.of(subnets)
                .mapToObj(subnet -> new Gid(0, Gid.Type.ROCE_V2, 0, 0xffff_0a00_0001L + 256L * subnet, 0))
                .map(gid -> new RailAddress("nic:1", 0, gid, 96 + 24, 0, true, 5, 400, 16))
                .toList();
        return new SessionAddress(
                false,
                rails,
                Collections.nCopies(rails.size(), Collections.nCopies(queuePairs, new QueuePair.Identity(1, 1))));
    }
}
