package io.kvbridge.transport.rdma;

import java.util.ArrayList;
import java.util.List;

/**
 * A rail of the reader, one of the source, and which of their queue pairs face each other. Both ends work out the same
 * links from the two addresses.
 */
record Link(End reader, End source, int lanes) {
    /** A rail's position in its end's address, and the position of the link's first queue pair on that rail. */
    record End(int rail, int firstQueuePair) {}

    /**
     * Links every two rails that are likely to reach each other, since the NIC nearest the destination and the one
     * nearest the source may be any two. A rail's queue pairs are shared out evenly among its links.
     */
    static List<Link> between(SessionAddress reader, SessionAddress source) {
        int readers = reader.rails().size();
        int sources = source.rails().size();
        int[] readerLinks = new int[readers];
        int[] sourceLinks = new int[sources];
        List<int[]> pairs = new ArrayList<>();
        for (int turn = 0; turn < sources; turn++) {
            // In turns, so that when queue pairs run short every rail has had one.
            for (int r = 0; r < readers; r++) {
                int s = (r + turn) % sources;
                if (likely(reader.rails().get(r), source.rails().get(s), reader, source)) {
                    pairs.add(new int[] {r, s});
                    readerLinks[r]++;
                    sourceLinks[s]++;
                }
            }
        }
        int[] readerUsed = new int[readers];
        int[] sourceUsed = new int[sources];
        List<Link> links = new ArrayList<>();
        for (int[] pair : pairs) {
            int r = pair[0];
            int s = pair[1];
            int readerHas = reader.queuePairs().get(r).size();
            int sourceHas = source.queuePairs().get(s).size();
            int share = Math.max(1, Math.min(readerHas / readerLinks[r], sourceHas / sourceLinks[s]));
            if (readerUsed[r] + share <= readerHas && sourceUsed[s] + share <= sourceHas) {
                links.add(new Link(new End(r, readerUsed[r]), new End(s, sourceUsed[s]), share));
                readerUsed[r] += share;
                sourceUsed[s] += share;
            }
        }
        return links;
    }

    /**
     * A rail that has a partner in its own subnet keeps to it: such rails are often wired apart, and each attempt to
     * resolve an address that is out of reach takes a second.
     */
    private static boolean likely(Endpoint ours, Endpoint theirs, SessionAddress reader, SessionAddress source) {
        return ours.matches(theirs)
                && (reader.pairsAll()
                        || source.pairsAll()
                        || ours.sharesSubnetWith(theirs)
                        || (source.rails().stream().noneMatch(ours::sharesSubnetWith)
                                && reader.rails().stream().noneMatch(theirs::sharesSubnetWith)));
    }
}
