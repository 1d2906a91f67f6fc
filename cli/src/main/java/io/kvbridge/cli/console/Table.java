package io.kvbridge.cli.console;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Rows of text in aligned columns. */
public final class Table {
    private final List<List<String>> rows = new ArrayList<>();

    /** Adds a row. Its last cell does not count toward the width of a column. */
    public Table row(String... cells) {
        rows.add(Stream.of(cells).map(Output::plain).toList());
        return this;
    }

    List<String> lines() {
        List<String> lines = new ArrayList<>();
        for (List<String> row : rows) {
            StringBuilder line = new StringBuilder();
            for (int column = 0; column < row.size() - 1; column++) {
                line.append(row.get(column))
                        .repeat(' ', width(column) + 2 - row.get(column).length());
            }
            lines.add(line.append(row.isEmpty() ? "" : row.getLast()).toString().stripTrailing());
        }
        return lines;
    }

    private int width(int column) {
        return rows.stream()
                .filter(row -> column < row.size() - 1)
                .mapToInt(row -> row.get(column).length())
                .max()
                .orElse(0);
    }
}
