package io.kvbridge.internal.observe;

import java.util.List;
import java.util.function.Consumer;

/** The indented text of a dump. It is written under the bridge's lock, so each list is cut short. */
public final class Outline {
    private static final int MAX_ITEMS = 64;
    private static final int MAX_CHARS = 256 << 10;

    private final StringBuilder text = new StringBuilder();

    public void line(int depth, String line) {
        text.repeat("  ", depth).append(line).append('\n');
    }

    public <T> void list(int depth, String noun, List<T> items, Consumer<T> describe) {
        int shown = 0;
        while (shown < items.size() && shown < MAX_ITEMS && text.length() < MAX_CHARS) {
            describe.accept(items.get(shown++));
        }
        if (shown < items.size()) {
            line(depth, "and " + (items.size() - shown) + " more " + noun);
        }
    }

    @Override
    public String toString() {
        return text.toString();
    }
}
