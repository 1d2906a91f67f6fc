package io.kvbridge.hwprofiles.fleet;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.hwprofiles.fleet.LinkRun.Link;
import io.kvbridge.hwprofiles.report.MachineKind;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.ToDoubleBiFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Surveys of made-up networks, whose nodes are called n0, n1 and so on. */
class LinkSurveyTest {
    @ParameterizedTest
    @EnumSource
    void aRoundHasDisjointPairsAndNoPairMeetsTwice(Pairing pairing) {
        for (int nodes = 2; nodes <= 17; nodes++) {
            Set<Set<Integer>> met = new HashSet<>();
            for (List<Pairing.Pair> round : pairing.rounds(nodes)) {
                Set<Integer> busy = new HashSet<>();
                round.forEach(pair -> assertTrue(
                        busy.add(pair.one()) && busy.add(pair.other()) && met.add(Set.of(pair.one(), pair.other()))));
            }
            int expected = switch (pairing) {
                case PAIRS -> (nodes + 1) / 2;
                case RING -> nodes == 2 ? 1 : nodes;
                case ALL -> nodes * (nodes - 1) / 2;
            };
            assertEquals(expected, met.size());
            assertEquals(
                    IntStream.range(0, nodes).boxed().collect(Collectors.toSet()),
                    met.stream().flatMap(Set::stream).collect(Collectors.toSet()));
        }
    }

    @ParameterizedTest
    @EnumSource
    void aBadNodeIsToldFromABadLinkInEveryPattern(Pairing pairing) {
        for (int nodes : List.of(3, 4, 5, 8, 33)) {
            Diagnosis node = survey(nodes, pairing, (from, to) -> from.equals("n1") || to.equals("n1") ? 1 : 10);
            assertEquals(Set.of("n1"), node.badNodes().keySet(), nodes + " nodes");
            assertEquals(List.of(), node.badLinks());

            assertEquals(
                    List.of(
                            "the link between n0 and n1: 1.00 GB/s, where 10.0 is usual; both nodes do well with others"),
                    survey(nodes, pairing, (from, to) -> Set.of(from, to).equals(Set.of("n0", "n1")) ? 1 : 10)
                            .objections());
        }
    }

    @Test
    void aNodeThatFailsOneWayAndALinkElsewhereAreBothNamed() {
        assertEquals(
                List.of(
                        "n2: the node is at fault, sending to 7 of 7 others: cut",
                        "the link from n5 to n6: 2.00 GB/s, where 10.0 is usual; both nodes do well with others"),
                survey(
                                8,
                                Pairing.ALL,
                                (from, to) -> from.equals("n2") ? 0 : from.equals("n5") && to.equals("n6") ? 2 : 10)
                        .objections());
    }

    @Test
    void twoNodesAloneCannotTell() {
        assertTrue(survey(2, Pairing.ALL, (_, _) -> 0)
                .objections()
                .getFirst()
                .endsWith("to tell whether a node is at fault"));
    }

    @Test
    void aBusyMomentIsForgivenButAFailureIsNot() {
        AtomicInteger calls = new AtomicInteger();
        assertEquals(
                List.of(),
                survey(6, Pairing.RING, (_, _) -> calls.getAndIncrement() == 0 ? 1 : 10)
                        .objections());
        calls.set(0);
        assertEquals(
                1,
                survey(6, Pairing.RING, (_, _) -> calls.getAndIncrement() == 0 ? 0 : 10)
                        .objections()
                        .size());
    }

    /** A rate of 0 is a failure. */
    private static Diagnosis survey(int count, Pairing pairing, ToDoubleBiFunction<String, String> network) {
        List<LinkRun.Node> nodes = IntStream.range(0, count)
                .mapToObj(i -> new LinkRun.Node("n" + i, MachineKind.SIMULATED, ""))
                .toList();
        LinkSurvey survey = new LinkSurvey(nodes, 0.6, (from, to) -> {
            double rate = network.applyAsDouble(from, to);
            return new Link(from, to, rate, "tcp", rate == 0 ? "cut" : "");
        });
        return new Diagnosis(nodes, survey.run(pairing, 4), 0.6);
    }
}
