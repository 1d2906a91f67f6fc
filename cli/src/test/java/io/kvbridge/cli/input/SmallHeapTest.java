package io.kvbridge.cli.input;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.cli.console.Failure;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Whatever a config or a trace holds, a process with 256 MiB of heap reads it or names the limit. */
class SmallHeapTest {
    private static final String MODEL = """
            {"num_hidden_layers": 4, "hidden_size": 64, "num_attention_heads": 8,""";
    private static final String MEBIBYTE = "x".repeat(1 << 20);

    @TempDir
    Path folder;

    private final List<String> files = new ArrayList<>();
    private final List<String> expected = new ArrayList<>();

    @Test
    void theLargestConfigsAreReadOrRefused() throws Exception {
        config("limit of 250000 values", "\"x\": [", 5_000_000, _ -> "{},", "{}]}");
        config("limit of 250000 values", "", 1_200_000, n -> "\"" + n + "\":{},", "\"x\":0}");
        config("1024 bytes", "", 249_000, n -> "\"" + "k".repeat(50) + n + "\":{},", "\"x\":0}");
        config("1024 bytes", "\"x\": [", 16, _ -> "\"€" + "x".repeat(999_000) + "\",", "0]}");
        config("1024 bytes", "\"quantization_config\": {\"ignore\": [", 3_000_000, _ -> "\"w\",", "\"w\"]}}");
        config("over a limit", "\"x\": \"", 15, _ -> MEBIBYTE, "\"}");
        readAll();
    }

    @Test
    void theLargestTracesAreReadOrRefused() throws Exception {
        trace("1 requests", "{\"input_length\": 7, \"prompt\": \"", 200, _ -> MEBIBYTE, "\"}");
        trace("1 requests", "{", 4_000_000, n -> "\"" + n + "\":0,", "\"input_length\": 7}");
        trace("1 requests", "{", 6_000, n -> "\"" + n + "k".repeat(45_000) + "\":0,", "\"input_length\": 7}");
        trace("line 1 is over a limit", "{\"input_length\": \"", 200, _ -> MEBIBYTE, "\"}");
        trace("line 1 is over a limit", "{\"input_length\": ", 200, _ -> "1".repeat(1 << 20), "}");
        trace("at most 8 MiB", "input_length,prompt\n7,", 200, _ -> MEBIBYTE, "\n");
        trace("10000000 requests", "input_length\n", Trace.MAX_REQUESTS, _ -> "4096\n", "");
        readAll();
    }

    private void config(String result, String start, int parts, IntFunction<String> part, String end)
            throws IOException {
        write(Files.newBufferedWriter(newFile(".json", result)), MODEL + start, parts, part, end);
    }

    private void trace(String result, String start, int parts, IntFunction<String> part, String end)
            throws IOException {
        GZIPOutputStream packed = new GZIPOutputStream(Files.newOutputStream(newFile(".gz", result))) {
            {
                def.setLevel(1);
            }
        };
        write(new BufferedWriter(new OutputStreamWriter(packed, StandardCharsets.UTF_8)), start, parts, part, end);
    }

    private Path newFile(String ending, String result) {
        Path file = folder.resolve(files.size() + ending);
        files.add(file.toString());
        expected.add(result);
        return file;
    }

    private static void write(Writer out, String start, int parts, IntFunction<String> part, String end)
            throws IOException {
        try (out) {
            out.write(start);
            for (int index = 0; index < parts; index++) {
                out.write(part.apply(index));
            }
            out.write(end);
        }
    }

    private void readAll() throws Exception {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx256m",
                "-XX:+UseSerialGC",
                "-cp",
                System.getProperty("java.class.path"),
                Reader.class.getName()));
        command.addAll(files);
        Process reader = new ProcessBuilder(command).redirectErrorStream(true).start();
        List<String> lines = reader.inputReader().lines().toList();
        assertEquals(0, reader.waitFor(), lines::toString);
        assertEquals(expected.size(), lines.size(), lines::toString);
        for (int file = 0; file < lines.size(); file++) {
            assertTrue(lines.get(file).contains(expected.get(file)), file + ": " + lines.get(file));
        }
    }

    /** Prints a line for each file. */
    static final class Reader {
        private Reader() {}

        public static void main(String[] files) {
            for (String file : files) {
                try {
                    System.out.println(
                            file.endsWith(".gz")
                                    ? Trace.read(Path.of(file), null).prompts().size() + " requests"
                                    : ModelFile.read(Path.of(file)).geometry().kvBytesPerToken() + " bytes");
                } catch (Failure refusal) {
                    System.out.println(refusal.line());
                }
            }
        }
    }
}
