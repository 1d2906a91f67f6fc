package io.kvbridge.transport.rdma;

/** Picks the lanes that a pull is striped over. */
final class LaneChoice {
    private static final int UNFIT = Integer.MAX_VALUE;

    /** More than any two distances, so that a management NIC nearby never wins over a fast one far away. */
    private static final int SLOW = 2 * Topology.FAR + 1;

    private LaneChoice() {}

    /**
     * Finds the live lanes whose NICs are nearest the memory at both ends.
     *
     * @param chosen gets their positions
     * @return how many there are
     */
    static int choose(Lane[] lanes, RegionTable destination, RegionTable source, int[] chosen) {
        int fastest = 0;
        for (Lane lane : lanes) {
            fastest = lane.state == Lane.State.LIVE ? Math.max(fastest, lane.gigabits()) : fastest;
        }
        int best = UNFIT;
        int count = 0;
        for (int i = 0; i < lanes.length; i++) {
            Lane lane = lanes[i];
            int near = destination.distance(lane.rail.endpoint().nic());
            int far = source.distance(lane.peer.nic());
            if (lane.state != Lane.State.LIVE || near < 0 || far < 0) {
                continue;
            }
            int cost = near + far + (2 * lane.gigabits() < fastest ? SLOW : 0);
            if (cost < best) {
                best = cost;
                count = 0;
            }
            if (cost == best) {
                chosen[count++] = i;
            }
        }
        return count;
    }
}
