package io.kvbridge.transport.rdma;

/** Picks the send queues that a pull is striped over. */
final class SendQueueChoice {
    private static final int UNFIT = Integer.MAX_VALUE;

    /** More than any two distances, so that a management NIC nearby never wins over a fast one far away. */
    private static final int SLOW = 2 * Topology.FAR + 1;

    private SendQueueChoice() {}

    /**
     * Finds the live send queues whose NICs are nearest the memory at both ends.
     *
     * @param chosen gets their positions
     * @return how many there are
     */
    static int choose(SendQueue[] sendQueues, RegionTable destination, RegionTable source, int[] chosen) {
        int fastest = 0;
        for (SendQueue sendQueue : sendQueues) {
            fastest = sendQueue.state == SendQueue.State.LIVE ? Math.max(fastest, sendQueue.gigabits()) : fastest;
        }
        int best = UNFIT;
        int count = 0;
        for (int i = 0; i < sendQueues.length; i++) {
            SendQueue sendQueue = sendQueues[i];
            int near = destination.distance(sendQueue.rail.endpoint().nic());
            int far = source.distance(sendQueue.peer.nic());
            if (sendQueue.state != SendQueue.State.LIVE || near < 0 || far < 0) {
                continue;
            }
            int cost = near + far + (2 * sendQueue.gigabits() < fastest ? SLOW : 0);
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
