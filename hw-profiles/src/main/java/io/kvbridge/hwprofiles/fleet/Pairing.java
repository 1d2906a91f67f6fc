package io.kvbridge.hwprofiles.fleet;

import java.util.ArrayList;
import java.util.List;

/** Which nodes meet. They do so in rounds, and no node has two partners in one round. */
public enum Pairing {
    /** Each node meets one other. An odd one out meets the first. */
    PAIRS,
    /** Each node meets the one before it and the one after it. */
    RING,
    ALL;

    /** Two positions in the list of hosts. */
    record Pair(int one, int other) {}

    List<List<Pair>> rounds(int nodes) {
        if (nodes < 2) {
            return List.of();
        }
        List<List<Pair>> rounds = new ArrayList<>();
        boolean odd = nodes % 2 == 1;
        if (this == ALL) {
            // As in a round-robin tournament: the seats turn, and the one left over meets the last node, or rests.
            int seats = odd ? nodes : nodes - 1;
            for (int turn = 0; turn < seats; turn++) {
                List<Pair> round = new ArrayList<>(odd ? List.of() : List.of(new Pair(turn, nodes - 1)));
                for (int step = 1; step <= seats / 2; step++) {
                    round.add(new Pair((turn + step) % seats, (turn - step + seats) % seats));
                }
                rounds.add(round);
            }
            return rounds;
        }
        rounds.add(neighbours(0, nodes));
        if (this == RING && nodes > 2) {
            rounds.add(neighbours(1, nodes));
        }
        if (odd || (this == RING && nodes > 2)) {
            Pair closing = new Pair(nodes - 1, 0);
            if (odd) {
                rounds.add(List.of(closing));
            } else {
                rounds.getLast().add(closing);
            }
        }
        return rounds;
    }

    private static List<Pair> neighbours(int first, int nodes) {
        List<Pair> round = new ArrayList<>();
        for (int node = first; node + 1 < nodes; node += 2) {
            round.add(new Pair(node, node + 1));
        }
        return round;
    }
}
