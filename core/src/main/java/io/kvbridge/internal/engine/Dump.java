package io.kvbridge.internal.engine;

import io.kvbridge.fencing.Access;
import io.kvbridge.fencing.Hold;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** Who holds each block and what they wait for, in words. It runs under the monitor, so each list is cut short. */
final class Dump {
    private static final int MAX_ITEMS = 64;
    private static final int MAX_CHARS = 256 << 10;

    private final StringBuilder text = new StringBuilder();

    private Dump() {}

    static String of(Engine engine) {
        Dump dump = new Dump();
        dump.line(
                0,
                (engine.address == null ? "a bridge that does not listen" : "the bridge at " + engine.address)
                        + (engine.closing() ? ", closed" : "")
                        + (engine.healthy() ? ", healthy" : ", UNHEALTHY: something is quarantined"));
        dump.list(0, "pools", List.copyOf(engine.pools), dump::pool);
        dump.list(0, "owners", List.copyOf(engine.dialed.values()), dump::owner);
        dump.list(0, "holders", List.copyOf(engine.accepted.values()), dump::holder);
        return dump.text.toString();
    }

    static String of(PoolImpl pool, int block) {
        Dump dump = new Dump();
        List<Hold> holds = pool.ledger.holds().stream()
                .filter(hold -> hold.blocks().contains(block))
                .toList();
        dump.line(0, "block " + block + " of " + pool + (holds.isEmpty() ? " is free" : " is held by"));
        // The lease's operations on its other blocks keep this one held too, so they are all shown.
        dump.list(1, "leases", holds, dump::lease);
        return dump.text.toString();
    }

    private void pool(PoolImpl pool) {
        line(0, pool + ": " + pool.ledger.heldBlocks() + " blocks held" + (pool.retiring() ? ", retiring" : ""));
        // A lease that is closed and still there is what people look for.
        List<Hold> holds = pool.ledger.holds().stream()
                .sorted(Comparator.comparing(hold -> !hold.closed()))
                .toList();
        list(1, "leases", holds, this::lease);
    }

    private void lease(Hold hold) {
        line(
                1,
                (hold.closed() ? "a closed lease on " : "an open lease on ") + hold.blocks() + ", waiting for "
                        + (hold.closed() ? "its operations to settle" : "close()"));
        Map<Object, List<Access>> byOwner = hold.accesses().stream()
                .collect(Collectors.groupingBy(Access::owner, LinkedHashMap::new, Collectors.toList()));
        list(2, "operations", List.copyOf(byOwner.entrySet()), entry -> {
            line(
                    2,
                    entry.getKey() instanceof Op operation
                            ? operation + ", " + operation.status()
                            : "a write that the engine has declared, waiting for Writing.close()");
            list(3, "views", entry.getValue(), this::access);
        });
    }

    private void access(Access access) {
        line(3, (access.writes() ? "writes " : "reads ") + access.footprint() + (access.gated() ? ", gated" : ""));
    }

    private void owner(DialedLink link) {
        String rate = link.rate.gbPerSecond().stream()
                .mapToObj(measured -> String.format(Locale.ROOT, ", %.3f GB/s", measured))
                .collect(Collectors.joining());
        line(
                0,
                "the link to " + link.peer() + ": " + link.transfers.size() + " transfers, " + link.attempts.size()
                        + " copies in flight" + rate + (link.welcomed() ? "" : ", connecting"));
    }

    private void holder(AcceptedLink link) {
        line(0, "the link from " + link.peer() + ": " + link.attempts.size() + " copies in flight");
    }

    private <T> void list(int depth, String noun, List<T> items, Consumer<T> describe) {
        int shown = 0;
        while (shown < items.size() && shown < MAX_ITEMS && text.length() < MAX_CHARS) {
            describe.accept(items.get(shown++));
        }
        if (shown < items.size()) {
            line(depth, "and " + (items.size() - shown) + " more " + noun);
        }
    }

    private void line(int depth, String line) {
        text.repeat("  ", depth).append(line).append('\n');
    }
}
