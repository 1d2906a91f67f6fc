package io.kvbridge.internal.value;

import io.kvbridge.Options;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** What {@link Options} hold. An empty layout tag stands for none. */
public record Terms(
        long timeoutNanos,
        String layoutTag,
        PathFilter paths,
        int readerCount,
        boolean outlivesTransfers,
        @Nullable String noteText)
        implements Options {
    public static final Terms DEFAULTS =
            new Terms(Duration.ofSeconds(30).toNanos(), "", PathFilter.ANY, 1, false, null);

    @Override
    public Terms timeout(Duration timeout) {
        return new Terms(
                Limits.nanos(timeout, "a timeout"), layoutTag, paths, readerCount, outlivesTransfers, noteText);
    }

    @Override
    public Terms layout(String tag) {
        Limits.text(tag, Limits.NAME_BYTES, "a layout tag");
        return new Terms(timeoutNanos, tag, paths, readerCount, outlivesTransfers, noteText);
    }

    @Override
    public Terms requirePath(String... names) {
        return new Terms(timeoutNanos, layoutTag, PathFilter.of(names), readerCount, outlivesTransfers, noteText);
    }

    @Override
    public Terms readers(int transfers) {
        Limits.within(transfers, 1, Integer.MAX_VALUE, "the number of readers");
        return new Terms(timeoutNanos, layoutTag, paths, transfers, outlivesTransfers, noteText);
    }

    @Override
    public Terms reusable() {
        return new Terms(timeoutNanos, layoutTag, paths, readerCount, true, noteText);
    }

    @Override
    public Terms note(String note) {
        Limits.text(note, Limits.NOTE_BYTES, "a note");
        return new Terms(timeoutNanos, layoutTag, paths, readerCount, outlivesTransfers, note);
    }

    @Override
    public String toString() {
        return "Options[within " + Duration.ofNanos(timeoutNanos) + ", " + paths + "]";
    }
}
