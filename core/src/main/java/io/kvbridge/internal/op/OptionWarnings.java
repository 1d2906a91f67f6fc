package io.kvbridge.internal.op;

import io.kvbridge.Options;
import io.kvbridge.internal.lock.Log;
import io.kvbridge.internal.value.OptionsImpl;
import io.kvbridge.internal.value.PathFilter;
import io.kvbridge.internal.value.Result;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Warns, once for each, of options and path names that have no effect where they were given. Any thread may
 * call.
 */
public final class OptionWarnings {
    private static final int MAX_WARNINGS = 256;

    /** A kind of call, and the options besides the timeout that it honours. */
    public enum Use {
        READ_GRANT("a read grant", "layout readers reusable"),
        WRITE_GRANT("a write grant", "layout reusable"),
        TRANSFER("a transfer", "layout requirePath note"),
        COPY("one copy of a transfer", "requirePath"),
        LOCAL_COPY("a local copy", ""),
        REQUEST("a request", "");

        private final String noun;
        private final String honoured;

        Use(String noun, String honoured) {
            this.noun = noun;
            this.honoured = honoured;
        }
    }

    private record Ignored(Use use, String option) {}

    private final List<String> installedPaths;
    private final Set<Object> seen = ConcurrentHashMap.newKeySet();

    public OptionWarnings(List<String> installedPaths) {
        this.installedPaths = installedPaths;
    }

    /** Returns the options as the core holds them. */
    public OptionsImpl check(Options given, Use use) {
        OptionsImpl options = (OptionsImpl) Objects.requireNonNull(given, "options");
        check(!options.layoutTag().isEmpty(), "layout", use);
        check(options.readerCount() != 1, "readers", use);
        check(options.outlivesTransfers(), "reusable", use);
        check(options.noteText() != null, "note", use);
        check(!options.paths().names().isEmpty(), "requirePath", use);
        checkNames(options.paths());
        return options;
    }

    private void check(boolean given, String option, Use use) {
        if (given && !use.honoured.contains(option) && isNew(new Ignored(use, option))) {
            Log.warn("Options." + option + " has no effect on " + use.noun
                    + (option.equals("requirePath") ? "; give it to the side that uses the ticket" : ""));
        }
    }

    public void checkNames(PathFilter filter) {
        for (String name : filter.names()) {
            if (isNew(name) && installedPaths.stream().noneMatch(PathFilter.of(name)::allows)) {
                Log.warn("The path name '" + Result.printable(name)
                        + "' has no effect, because it matches none of the installed paths " + installedPaths);
            }
        }
    }

    private boolean isNew(Object subject) {
        return !seen.contains(subject) && seen.size() < MAX_WARNINGS && seen.add(subject);
    }
}
