package io.kvbridge.store;

import static io.kvbridge.store.TestClient.PATIENT;
import static io.kvbridge.store.TestClient.succeeds;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.store.TestClient.Prompt;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Three nodes, of which one drains, is lost or joins. */
class ClusterTest {
    private static final List<Prompt> PROMPTS =
            IntStream.range(0, 30).mapToObj(number -> Prompt.of(number, 50)).toList();
    private static final int ENTRIES = 30 * 50;

    @AutoClose
    private final TestNode first = TestNode.withRoomFor(2000);

    @AutoClose
    private final TestNode second = TestNode.withRoomFor(2000);

    @AutoClose
    private final TestNode third = TestNode.withRoomFor(2000);

    @AutoClose
    private final TestClient all = new TestClient(first, second, third);

    @AutoClose
    private final TestClient two = new TestClient(first, second);

    private static int serve(TestClient client) {
        return PROMPTS.stream()
                .mapToInt(prompt -> client.serve(prompt, PATIENT))
                .sum();
    }

    @Test
    void entriesSpreadOverTheNodesAndAreKeptOnce() {
        assertEquals(List.of(0, ENTRIES), List.of(serve(all), serve(all)));
        List<Long> shares = Stream.of(first, second, third)
                .map(node -> node.figure("entries"))
                .toList();
        assertEquals(ENTRIES, shares.stream().mapToLong(share -> share).sum());
        assertTrue(Collections.min(shares) > 0, shares::toString);
        Stream.of(first, second, third).forEach(node -> node.awaitFigure("heldEntries", 0));
    }

    @Test
    void aNodeThatJoinsLosesNoHitAndTakesItsShareOfNewEntries() {
        serve(two);
        assertEquals(ENTRIES, serve(all));
        assertEquals(0, third.figure("entries"));
        PROMPTS.forEach(all::store);
        assertTrue(third.figure("entries") > 0);
    }

    @Test
    void aDrainUnderTrafficLosesNoHit() {
        serve(all);
        long share = third.figure("entries");
        NodeStatus drain = all.store.drain(third.address, PATIENT);
        do {
            assertEquals(ENTRIES, serve(all));
        } while (drain.poll().isEmpty());
        succeeds(drain);
        assertEquals(share, drain.figures().get("drainedEntriesTotal"));
        Prompt fresh = Prompt.of(99, 800);
        all.store(fresh);
        assertEquals(share, third.figure("entries"), "a node that drains takes no puts");
        assertEquals(List.of(ENTRIES, 800), List.of(serve(two), two.peek(fresh)));
    }

    @Test
    void aLostNodeCostsItsShareAndTheOthersTakeItOver() {
        serve(all);
        long share = third.figure("entries");
        third.close();
        assertEquals(
                ENTRIES - share,
                PROMPTS.stream()
                        .map(all::get)
                        .mapToLong(
                                get -> IntStream.range(0, 50).filter(get::done).count())
                        .sum());
        serve(all);
        assertEquals(ENTRIES, serve(all));
    }

    /** Mooncake's issues 1871 and 2246: after a restart, the directory named what was not there. */
    @Test
    void aNodeThatRestartsBetweenALookUpAndItsGetGivesMisses() {
        serve(all);
        List<Prefix> held = PROMPTS.stream().map(all::lookup).toList();
        third.close();
        try (TestNode restarted = new TestNode(TestNode.room(2000), third.address);
                TestClient direct = new TestClient(restarted)) {
            direct.store(Prompt.of(99, 1000));
            assertTrue(PROMPTS.stream()
                            .mapToInt(prompt -> all.get(prompt).leading())
                            .sum()
                    < ENTRIES);
            held.forEach(Prefix::close);
            TestClient.eventually(() -> serve(all) == ENTRIES, () -> "the store has not recovered");
        }
    }

    @Test
    void aRemovalReachesAFormerOwnerToo() {
        serve(two);
        PROMPTS.forEach(all::store);
        PROMPTS.forEach(prompt -> succeeds(all.store.remove(prompt.keys(), PATIENT)));
        assertEquals(0, first.figure("entries") + second.figure("entries") + third.figure("entries"));
    }
}
