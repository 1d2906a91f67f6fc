package io.kvbridge.transport.rdma;

import java.util.ArrayList;
import java.util.List;

/**
 * A rail of the reader, one of the source, and which of their queue pairs face each other. Both ends work out the same
 * rail pairs from the two addresses.
 */
record RailPair(End reader, End source, int sendQueues) {
    /** A rail's position in its end's address, and the position of the rail pair's first queue pair on that rail. */
    record End(int rail, int firstQueuePair) {}

    /**
     * Pairs every two rails that are likely to reach each other, since the NIC nearest the destination and the one
     * nearest the source may be any two. A rail's queue pairs are shared out evenly among its rail pairs.
     */
    static List<RailPair> between(SessionAddress reader, SessionAddress source) {
        int readers = reader.rails().size();
        int sources = source.rails().size();
        int[] readerPairs = new int[readers];
        int[] sourcePairs = new int[sources];
        List<int[]> candidates = new ArrayList<>();
        for (int turn = 0; turn < sources; turn++) {
            // In turns, so that when queue pairs run short every rail has had one.
            for (int r = 0; r < readers; r++) {
                int s = (r + turn) % sources;
                if (likely(reader.rails().get(r), source.rails().get(s), reader, source)) {
                    candidates.add(new int[] {r, s});
                    readerPairs[r]++;
                    sourcePairs[s]++;
                }
            }
        }
        int[] readerUsed = new int[readers];
        int[] sourceUsed = new int[sources];
        List<RailPair> pairs = new ArrayList<>();
        for (int[] pair : candidates) {
            int r = pair[0];
            int s = pair[1];
            int readerHas = reader.queuePairs().get(r).size();
            int sourceHas = source.queuePairs().get(s).size();
            int share = Math.max(1, Math.min(readerHas / readerPairs[r], sourceHas / sourcePairs[s]));
            if (readerUsed[r] + share <= readerHas && sourceUsed[s] + share <= sourceHas) {
                pairs.add(new RailPair(new End(r, readerUsed[r]), new End(s, sourceUsed[s]), share));
                readerUsed[r] += share;
                sourceUsed[s] += share;
            }
        }
        return pairs;
    }

    /**
     * A rail that has a partner in its own subnet keeps to it: such rails are often wired apart, and each attempt to
     * resolve an address that is out of reach takes a second.
     */
    private static boolean likely(RailAddress ours, RailAddress theirs, SessionAddress reader, SessionAddress source) {
        return ours.matches(theirs)
                && (reader.pairsAll()
                        || source.pairsAll()
                        || ours.sharesSubnetWith(theirs)
                        || (source.rails().stream().noneMatch(ours::sharesSubnetWith)
                                && reader.rails().stream().noneMatch(theirs::sharesSubnetWith)));
    }

    /**
     * Whether it is worth waiting for. Between subnets, only the rails of the same name (or else of the same position) are
     * sure to be wired together: on a rail-only fabric each other pair takes a second to fail.
     */
    boolean expectedToConnect(SessionAddress readerAddress, SessionAddress sourceAddress) {
        RailAddress near = readerAddress.rails().get(reader.rail);
        RailAddress far = sourceAddress.rails().get(source.rail);
        boolean nameIsShared =
                sourceAddress.rails().stream().anyMatch(rail -> rail.name().equals(near.name()));
        return near.sharesSubnetWith(far)
                || (nameIsShared
                        ? far.name().equals(near.name())
                        : source.rail == reader.rail % sourceAddress.rails().size());
    }
}
