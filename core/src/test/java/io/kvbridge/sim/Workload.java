package io.kvbridge.sim;

import io.kvbridge.Options;
import io.kvbridge.Request;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** What the engines ask of their bridges in one schedule. */
final class Workload {
    private static final long TIMEOUT_NANOS = 30 * World.MILLIS;
    private static final long RECOVERY_NANOS = 61_000 * World.MILLIS;
    private static final Options OPTIONS = Options.within(Duration.ofNanos(TIMEOUT_NANOS));

    private final World world;
    private final List<Exchange> exchanges = new ArrayList<>();

    Workload(World world) {
        this.world = world;
        long startNanos = 0;
        for (int left = world.between(1, 4); left > 0; left--) {
            world.after(startNanos, null, this::startSomething);
            startNanos += world.random.nextLong(world.chance(80) ? 600 * World.MICROS : 10 * World.MILLIS);
        }
    }

    /** Has an engine make some API calls, unless its bridge is gone by then. */
    static void act(Node node, long delayNanos, Runnable calls) {
        node.world.after(
                delayNanos,
                node,
                () -> node.world.atomically(() -> {
                    if (node.usable() && !node.hasHeap()) {
                        act(node, Node.SHORTAGE_PAUSE_NANOS, calls);
                    } else if (node.usable()) {
                        // Steps that waited for the heap would otherwise run inside the call, unseen by the referee.
                        node.monitor().runNow(() -> {});
                        node.world.referee.check();
                        calls.run();
                    }
                    return true;
                }));
    }

    private void startSomething() {
        Node node = world.faults.someOwner();
        act(node, 0, () -> {
            exchanges.add(new Exchange(node, world.conditions.calm));
            exchanges.getLast().grant();
        });
        Node other = world.faults.somePeerOf(node);
        if (world.chance(10)) {
            act(other, 0, () -> copyLocally(other));
        } else if (world.chance(5)) {
            act(other, 0, () -> ask(other, node));
        }
    }

    private void copyLocally(Node node) {
        Conditions conditions = world.conditions;
        Use from = world.referee.plan(node, 2, conditions.planes, conditions.blockBytes, false);
        Use to = world.referee.plan(node, 2, conditions.planes, conditions.blockBytes, true);
        Watched copy = world.referee.start(
                node, Arrays.asList(from, to), TIMEOUT_NANOS, () -> node.bridge.copy(OPTIONS, from.view, to.view));
        if (copy != null) {
            copy.whenSettled = outcome -> {
                world.require(outcome.succeeded() || !conditions.calm, "needless failure: of a local copy");
                if (outcome.succeeded()) {
                    world.reach(Reached.LOCAL_COPY_SUCCEEDED);
                    world.require(Arrays.equals(from.content, to.content), "false success: of a local copy");
                }
            };
        }
    }

    private void ask(Node asker, Node owner) {
        String message = "question " + world.random.nextInt();
        Request request = asker.bridge.request(owner.address.toString(), message, OPTIONS);
        world.referee.watch(asker, request, List.of(), TIMEOUT_NANOS).whenSettled = outcome -> {
            world.require(outcome.succeeded() || !world.conditions.calm, "needless failure: of a request");
            world.require(
                    !outcome.succeeded() || request.reply().equals(Optional.of("re: " + message)),
                    "false success: a request got another's reply");
        };
    }

    /** Makes one more exchange, when nothing goes wrong any more and every back-off is over. It must succeed. */
    void checkRecovery() {
        Node owner = world.faults.someOwner();
        act(owner, RECOVERY_NANOS, () -> {
            exchanges.add(new Exchange(owner, true));
            exchanges.getLast().grant();
        });
    }

    void requireSuccessIfCalm() {
        exchanges.forEach(Exchange::requireSuccessIfCalm);
    }
}
