package io.kvbridge.internal.value;

import io.kvbridge.Options;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** What {@link Options} hold. An empty layout tag stands for none. */
public record OptionsImpl(
        long timeoutNanos,
        String layoutTag,
        PathFilter paths,
        int readerCount,
        boolean outlivesTransfers,
        @Nullable String noteText)
        implements Options {
    public static final OptionsImpl DEFAULTS =
            new OptionsImpl(Duration.ofSeconds(30).toNanos(), "", PathFilter.ANY, 1, false, null);

    @Override
    public OptionsImpl timeout(Duration timeout) {
        return new OptionsImpl(
                Limits.nanos(timeout, "a timeout"), layoutTag, paths, readerCount, outlivesTransfers, noteText);
    }

    @Override
    public OptionsImpl layout(String tag) {
        Limits.text(tag, Limits.NAME_BYTES, "a layout tag");
        return new OptionsImpl(timeoutNanos, tag, paths, readerCount, outlivesTransfers, noteText);
    }

    @Override
    public OptionsImpl requirePath(String... names) {
        return new OptionsImpl(timeoutNanos, layoutTag, PathFilter.of(names), readerCount, outlivesTransfers, noteText);
    }

    @Override
    public OptionsImpl readers(int transfers) {
        Limits.within(transfers, 1, Integer.MAX_VALUE, "the number of readers");
        return new OptionsImpl(timeoutNanos, layoutTag, paths, transfers, outlivesTransfers, noteText);
    }

    @Override
    public OptionsImpl reusable() {
        return new OptionsImpl(timeoutNanos, layoutTag, paths, readerCount, true, noteText);
    }

    @Override
    public OptionsImpl note(String note) {
        Limits.text(note, Limits.NOTE_BYTES, "a note");
        return new OptionsImpl(timeoutNanos, layoutTag, paths, readerCount, outlivesTransfers, note);
    }

    @Override
    public String toString() {
        return "Options[within " + Duration.ofNanos(timeoutNanos) + ", " + paths + "]";
    }
}
