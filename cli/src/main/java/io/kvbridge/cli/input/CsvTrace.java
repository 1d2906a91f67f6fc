package io.kvbridge.cli.input;

import de.siegmar.fastcsv.reader.CommentStrategy;
import de.siegmar.fastcsv.reader.CsvParseException;
import de.siegmar.fastcsv.reader.CsvReader;
import de.siegmar.fastcsv.reader.CsvRecord;
import de.siegmar.fastcsv.reader.CsvRecordHandler;
import de.siegmar.fastcsv.reader.FieldModifiers;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Reads a trace in CSV. Its header is the first row that names a column of prompt lengths. */
final class CsvTrace {
    /** Azure's name, BurstGPT's, and those of JSON traces and of engines' logs. */
    private static final List<String> COLUMNS =
            List.of("ContextTokens", "Request tokens", "input_length", "input_tokens", "prompt_tokens");

    private static final int MAX_ROW_CHARS = 8 << 20;
    /** Not {@code 1.000}, which is a thousand in much of the world. */
    private static final Pattern WHOLE_NUMBER = Pattern.compile("\\+?\\d{1,18}(\\.00?)?");
    /** A spreadsheet's last row, whose sum would pass for a request. */
    private static final Pattern TOTAL = Pattern.compile("(?i)(grand )?totals?:?|sum:?");

    private record Header(char separator, long line, List<String> names, int column) {}

    private CsvTrace() {}

    /** @param head the first bytes of {@code in}, in which the header must be */
    static void read(byte[] head, InputStream in, TraceRows rows) throws IOException {
        try {
            Header header = Stream.of(',', ';', '\t', '|')
                    .flatMap(separator -> header(head, separator).stream())
                    .findFirst()
                    .orElseThrow(
                            () -> new IllegalArgumentException("it is neither JSON, nor CSV whose header has one of"
                                    + " the columns " + String.join(", ", COLUMNS)));
            try (CsvReader<CsvRecord> csv = open(in, header.separator)) {
                for (Iterator<CsvRecord> all = csv.iterator(); rows.wantsMore() && all.hasNext(); ) {
                    CsvRecord row = all.next();
                    if (isRequest(row, header)) {
                        rows.add(tokens(row, header));
                    }
                }
            }
        } catch (CsvParseException e) {
            throw new IllegalArgumentException(
                    "it is not valid CSV in rows of at most 8 MiB: "
                            + Objects.requireNonNullElse(e.getCause(), e).getMessage(),
                    e);
        }
    }

    private static CsvReader<CsvRecord> open(InputStream in, char separator) {
        return CsvReader.builder()
                .fieldSeparator(separator)
                .detectBomHeader(true)
                .commentStrategy(CommentStrategy.SKIP)
                .allowExtraFields(true)
                .allowMissingFields(true)
                .allowExtraCharsAfterClosingQuote(true)
                .maxBufferSize(MAX_ROW_CHARS)
                .build(
                        CsvRecordHandler.of(limits -> limits.maxFieldSize(MAX_ROW_CHARS)
                                .maxRecordSize(MAX_ROW_CHARS)
                                .fieldModifier(FieldModifiers.STRIP)),
                        in);
    }

    private static Optional<Header> header(byte[] head, char separator) {
        for (CsvRecord row : open(new ByteArrayInputStream(head), separator)) {
            List<Integer> columns = IntStream.range(0, row.getFieldCount())
                    .filter(column -> COLUMNS.stream().anyMatch(name -> sameName(name, row.getField(column))))
                    .boxed()
                    .toList();
            if (columns.size() > 1) {
                throw new IllegalArgumentException("line " + row.getStartingLineNumber() + " has both "
                        + row.getField(columns.get(0)) + " and " + row.getField(columns.get(1))
                        + "; keep one column of prompt lengths");
            }
            if (columns.size() == 1) {
                return Optional.of(
                        new Header(separator, row.getStartingLineNumber(), row.getFields(), columns.getFirst()));
            }
        }
        return Optional.empty();
    }

    private static boolean sameName(String one, String other) {
        return plain(one).equals(plain(other));
    }

    private static String plain(String name) {
        return name.toLowerCase(Locale.ROOT).replaceAll("[\\h_-]", "");
    }

    /** Files that were joined repeat their header. */
    private static boolean isRequest(CsvRecord row, Header header) {
        return row.getStartingLineNumber() > header.line
                && !row.getFields().stream().allMatch(String::isEmpty)
                && !row.getFields().equals(header.names);
    }

    private static int tokens(CsvRecord row, Header header) {
        long line = row.getStartingLineNumber();
        // A separator too many or too few shifts the columns, and another column's number would be taken.
        if (filledWidth(row.getFields()) > header.names.size() || row.getFieldCount() < filledWidth(header.names)) {
            throw new IllegalArgumentException("line " + line + " has " + row.getFieldCount()
                    + " fields, but the header has " + header.names.size());
        }
        if (TOTAL.matcher(row.getField(0)).matches()) {
            throw new IllegalArgumentException("line " + line + " is a total, not a request; remove it");
        }
        String text = row.getField(header.column);
        double number = WHOLE_NUMBER.matcher(text).matches() ? Double.parseDouble(text) : Double.NaN;
        if (!TraceRows.isTokenCount(number)) {
            throw TraceRows.notATokenCount(
                    line, header.names.get(header.column), "\"" + TraceRows.shorten(text) + "\"", ", in plain digits");
        }
        return (int) number;
    }

    /** The number of fields, without the empty ones at the end. */
    private static int filledWidth(List<String> fields) {
        int width = fields.size();
        while (width > 0 && fields.get(width - 1).isEmpty()) {
            width--;
        }
        return width;
    }
}
