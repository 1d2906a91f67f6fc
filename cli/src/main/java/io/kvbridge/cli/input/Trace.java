package io.kvbridge.cli.input;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.AbstractList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.zip.GZIPInputStream;
import org.jspecify.annotations.Nullable;

/** The prompt lengths of a workload, in tokens. */
public final class Trace {
    public static final int MAX_REQUESTS = 10_000_000;

    private static final int HEAD_BYTES = 64 << 10;
    private static final Pattern GZIP = Pattern.compile("\\x1F\\x8B");
    /** A brace or a bracket, after any byte order mark and blank space. */
    private static final Pattern JSON = Pattern.compile("[\\s\\x00\\xEF\\xBB\\xBF\\xFE\\xFF]*+([{\\[]|\\z)");

    /** Short and long prompts. One of them is larger than a default pool. */
    private static final int[] BUILT_IN = {
        2048, 4096, 700, 1500, 9000, 2500, 128, 1024, 3300, 512, 6000, 1900, 260, 3000, 900, 1200
    };

    private final int[] lengths;
    private final List<long[]> hashIds;
    private final long skippedRows;

    Trace(int[] lengths, List<long[]> hashIds, long skippedRows) {
        this.lengths = lengths;
        this.hashIds = hashIds;
        this.skippedRows = skippedRows;
    }

    /** The built-in prompts: once, or repeated until there are as many as asked for. */
    public static Trace builtIn(@Nullable Integer requests) {
        int[] lengths = IntStream.range(0, Objects.requireNonNullElse(requests, BUILT_IN.length))
                .map(index -> BUILT_IN[index % BUILT_IN.length])
                .toArray();
        return new Trace(lengths, List.of(), 0);
    }

    /**
     * Reads JSON lines, a JSON array or CSV, any of which may be gzipped. The content decides the format, so the file
     * may have any name, or be a pipe.
     *
     * @param requests stop after this many; null to read them all
     */
    public static Trace read(Path path, @Nullable Integer requests) {
        return read(path, requests, false);
    }

    /** As {@link #read(Path, Integer)}, for a trace in JSON whose requests also have {@code hash_ids}. */
    public static Trace readWithHashIds(Path path, @Nullable Integer requests) {
        return read(path, requests, true);
    }

    private static Trace read(Path path, @Nullable Integer requests, boolean withHashIds) {
        return InputFile.read("--trace", path, file -> {
            if (Files.isDirectory(file)) {
                throw new IllegalArgumentException("it is a folder; name a file");
            }
            try (InputStream raw = new BufferedInputStream(Files.newInputStream(file));
                    InputStream in =
                            startsWith(GZIP, head(raw)) ? new BufferedInputStream(new GZIPInputStream(raw)) : raw) {
                TraceRows rows = new TraceRows(requests, withHashIds);
                byte[] head = head(in);
                if (startsWith(JSON, head)) {
                    JsonTrace.read(in, rows);
                } else if (withHashIds) {
                    throw new IllegalArgumentException(
                            "it is not JSON; each line must be a request such as {\"input_length\": 1024, \"hash_ids\": [0, 7]}");
                } else {
                    CsvTrace.read(head, in, rows);
                }
                return rows.toTrace();
            }
        });
    }

    /** The stream's first bytes, which stay in it. */
    private static byte[] head(InputStream in) throws IOException {
        in.mark(HEAD_BYTES);
        byte[] head = in.readNBytes(HEAD_BYTES);
        in.reset();
        return head;
    }

    private static boolean startsWith(Pattern bytes, byte[] head) {
        return bytes.matcher(new String(head, StandardCharsets.ISO_8859_1)).lookingAt();
    }

    /** Each request's tokens, in order. It is a view, since ten million boxed numbers would fill a small heap. */
    public List<Integer> prompts() {
        return new AbstractList<>() {
            @Override
            public Integer get(int index) {
                return lengths[index];
            }

            @Override
            public int size() {
                return lengths.length;
            }
        };
    }

    /** The ids of a request's blocks, if the trace was read with them. */
    public long[] hashIds(int request) {
        return hashIds.get(request);
    }

    /** How many rows were left out because they have no tokens. Public traces record failed requests that way. */
    public long skippedRows() {
        return skippedRows;
    }
}
