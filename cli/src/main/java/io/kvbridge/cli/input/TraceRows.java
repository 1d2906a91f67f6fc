package io.kvbridge.cli.input;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Collects a trace's rows, and applies the rules that hold in every format. */
final class TraceRows {
    private static final int MAX_TOKENS = 100_000_000;
    private static final int MAX_HASH_IDS = 100_000_000;
    private static final int SHOWN_CHARS = 40;

    final boolean wantsHashIds;
    private final @Nullable Integer wanted;
    private final List<long[]> hashIds = new ArrayList<>();
    private long hashIdCount;
    private final IntStream.Builder lengths = IntStream.builder();
    private int count;
    private long skipped;

    TraceRows(@Nullable Integer wanted, boolean wantsHashIds) {
        this.wanted = wanted;
        this.wantsHashIds = wantsHashIds;
    }

    boolean wantsMore() {
        return wanted == null || count < wanted;
    }

    static boolean isTokenCount(double number) {
        return number >= 0 && number <= MAX_TOKENS && number == Math.rint(number);
    }

    /** @param advice follows the range of valid numbers */
    static IllegalArgumentException notATokenCount(long line, String field, String value, String advice) {
        return new IllegalArgumentException("line " + line + " has " + shorten(field) + " " + value
                + ", and needs a whole number from 0 to " + MAX_TOKENS + advice);
    }

    static String shorten(String text) {
        return text.length() > SHOWN_CHARS ? text.substring(0, SHOWN_CHARS) + "..." : text;
    }

    void add(int tokens, long[] ids) {
        add(tokens);
        if (tokens > 0) {
            hashIds.add(ids);
            hashIdCount += ids.length;
        }
        if (hashIdCount > MAX_HASH_IDS) {
            throw new IllegalArgumentException("it has more than " + MAX_HASH_IDS + " hash_ids; give --requests");
        }
    }

    void add(int tokens) {
        if (tokens == 0) {
            skipped++;
            return;
        }
        if (count == Trace.MAX_REQUESTS) {
            throw new IllegalArgumentException("it has more than " + Trace.MAX_REQUESTS + " requests; give --requests");
        }
        lengths.add(tokens);
        count++;
    }

    Trace toTrace() {
        if (count == 0) {
            throw new IllegalArgumentException(
                    "it has no requests" + (skipped == 0 ? "" : " but for " + skipped + " with no tokens"));
        }
        return new Trace(lengths.build().toArray(), hashIds, skipped);
    }
}
