package io.kvbridge.store.internal.disk;

import java.io.IOException;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What the names of a segment's two files say. So a listing alone gives the format and the bytes in use. */
record SegmentName(Path folder, long number, long entryBytes) {
    private static final int FORMAT = 1;
    private static final Pattern ANY_FORMAT = Pattern.compile("kvbridge-v(\\d{1,9})-.*");
    private static final Pattern NAME = Pattern.compile("kvbridge-v1-([1-9]\\d{0,17})-([1-9]\\d{0,9})\\.(data|table)");

    /** Null for a file that is not the tier's, which is left alone. */
    static @Nullable SegmentName of(Path folder, Path file) throws IOException {
        String text = String.valueOf(file.getFileName());
        Matcher format = ANY_FORMAT.matcher(text);
        if (format.matches() && Integer.parseInt(format.group(1)) != FORMAT) {
            throw new IOException("it holds format " + format.group(1) + ", and this kvbridge reads format " + FORMAT
                    + "; run a newer kvbridge, or empty the folder");
        }
        Matcher name = NAME.matcher(text);
        return name.matches()
                ? new SegmentName(folder, Long.parseLong(name.group(1)), Long.parseLong(name.group(2)))
                : null;
    }

    Path data() {
        return folder.resolve(this + ".data");
    }

    Path table() {
        return folder.resolve(this + ".table");
    }

    @Override
    public String toString() {
        return "kvbridge-v" + FORMAT + "-" + number + "-" + entryBytes;
    }
}
