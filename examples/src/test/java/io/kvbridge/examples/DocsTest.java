package io.kvbridge.examples;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The docs' Java is lines of an example, which the build compiles and runs, and their links lead somewhere. */
class DocsTest {
    private static final Path ROOT = Path.of("..").toAbsolutePath().normalize();
    private static final Pattern FENCE = Pattern.compile("(?ms)^ *```(\\w*)[^\\n]*\\n(.*?)^ *```");
    private static final Pattern LINK = Pattern.compile("]\\(([^)\\s]+)[^)]*\\)");
    private static final Pattern HEADING = Pattern.compile("(?m)^#+ +(.*)$");

    @Test
    void everyJavaSnippetIsARegionOfAnExample() throws IOException {
        List<List<String>> examples = files(ROOT.resolve("examples/src/main/java"), ".java").stream()
                .map(file -> read(file).lines().toList())
                .toList();
        List<String> strays = new ArrayList<>();
        for (Path page : pages()) {
            for (MatchResult fence : FENCE.matcher(read(page)).results().toList()) {
                if (fence.group(1).equalsIgnoreCase("java")
                        && examples.stream().noneMatch(example -> hasRegion(example, fence.group(2)))) {
                    strays.add(ROOT.relativize(page) + ": "
                            + fence.group(2).lines().findFirst().orElse(""));
                }
            }
        }
        assertEquals(List.of(), strays, "snippets that are not consecutive lines of a file in examples/src/main/java");
    }

    @Test
    void everyRelativeLinkResolves() throws IOException {
        List<String> broken = new ArrayList<>();
        for (Path page : pages()) {
            for (MatchResult link : LINK.matcher(prose(page).replaceAll("`[^`\\n]*`", ""))
                    .results()
                    .toList()) {
                URI target = URI.create(link.group(1));
                if (!target.isAbsolute() && !resolves(page, target)) {
                    broken.add(ROOT.relativize(page) + ": " + target);
                }
            }
        }
        assertEquals(List.of(), broken, "links to a file or a heading that is not there");
    }

    @Test
    void aRegionMayLoseItsIndentAndNothingElse() {
        List<String> example = List.of("    if (a) {", "        b();", "", "    }");
        assertTrue(hasRegion(example, "if (a) {\n    b();\n\n}\n"));
        assertFalse(hasRegion(example, "if (a) {\n    c();\n"));
        assertFalse(hasRegion(example, "if (a) {\n}\n"));
    }

    private static boolean hasRegion(List<String> example, String snippet) {
        List<String> lines = snippet.lines().toList();
        String wanted = String.join("\n", lines).stripIndent();
        return IntStream.rangeClosed(0, example.size() - lines.size())
                .anyMatch(start -> String.join("\n", example.subList(start, start + lines.size()))
                        .stripIndent()
                        .equals(wanted));
    }

    private static boolean resolves(Path page, URI target) {
        Path file = target.getPath().isEmpty() ? page : page.resolveSibling(target.getPath());
        if (target.getFragment() == null || !file.toString().endsWith(".md") || !Files.exists(file)) {
            return Files.exists(file);
        }
        return HEADING.matcher(prose(file))
                .results()
                .map(heading -> heading.group(1).strip().toLowerCase(Locale.ROOT))
                .anyMatch(title ->
                        title.replaceAll("[^\\w -]", "").replace(' ', '-').equals(target.getFragment()));
    }

    private static String prose(Path page) {
        return FENCE.matcher(read(page)).replaceAll("");
    }

    private static List<Path> pages() throws IOException {
        List<Path> pages = new ArrayList<>(files(ROOT.resolve("docs"), ".md"));
        try (Stream<Path> top = Files.list(ROOT)) {
            top.filter(file -> file.toString().endsWith(".md")).forEach(pages::add);
        }
        assertFalse(pages.isEmpty());
        return pages;
    }

    private static List<Path> files(Path folder, String ending) throws IOException {
        try (Stream<Path> all = Files.walk(folder)) {
            return all.filter(file -> file.toString().endsWith(ending)).toList();
        }
    }

    private static String read(Path file) {
        try {
            return Files.readString(file);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
