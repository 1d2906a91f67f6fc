package io.kvbridge.cli.input;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.cli.console.Failure;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TraceTest {
    @TempDir
    Path folder;

    private List<Integer> read(String text, Integer requests) throws IOException {
        return Trace.read(Files.writeString(folder.resolve("trace.jsonl"), text), requests)
                .prompts();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{\"input_length\": 7, \"hash_ids\": [1, {\"input_length\": 3}]}\n{\"timestamp\": 0, \"input_length\": 9}\n",
                "\uFEFF{\"input_length\": 7}\r\n\r\n  \r\n{\"input_length\": 9}",
                "{\"Input_Length\": 7.0}\r{\"INPUT_LENGTH\": 9, \"rate\": NaN}\r",
            })
    void howTheFileWasSavedDoesNotMatter(String text) throws IOException {
        assertEquals(List.of(7, 9), read(text, null));
    }

    @Test
    void itReadsNoFurtherThanTheRequestsAskedFor() throws IOException {
        assertEquals(List.of(7), read("{\"input_length\": 7}\n{\"input_len", 1));
        assertEquals(List.of(7), read("{\"input_length\": 7}\n", 5));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "{\"output_length\": 1}                    | line 2 has no input_length",
                "{\"input_length\": -1}                    | line 2 has input_length -1",
                "{\"input_length\": 1.5}                   | 1.5",
                "{\"input_length\": 1e30}                  | 1e30",
                "{\"input_length\": \"12\"}                | in quotes",
                "{\"input_length\": null}                  | null",
                "{\"input_length\": 1, \"Input_length\": 2}| twice",
                "[{\"input_length\": 1}]                   | line 2 is not a JSON object",
                "{\"input_length\": 1                      | line 2 is not valid JSON",
            })
    void aBadLineIsNamed(String line, String cause) {
        Failure failure = assertThrows(Failure.class, () -> read("{\"input_length\": 1}\n" + line, null));
        assertEquals(2, failure.exitCode());
        assertTrue(failure.getMessage().contains(cause), failure.getMessage());
    }

    @ParameterizedTest
    @CsvSource({"azure-shape.csv, 0", "burstgpt-shape.csv, 1", "array.json, 0", "zero-row.jsonl, 1"})
    void eachPublishedShapeGivesItsRequestsPlainOrGzipped(String name, int skipped) throws IOException {
        byte[] bytes;
        try (InputStream in = TraceTest.class.getResourceAsStream(name)) {
            bytes = in.readAllBytes();
        }
        for (byte[] saved : List.of(bytes, gzip(bytes))) {
            Trace trace = Trace.read(Files.write(folder.resolve("trace"), saved), null);
            assertEquals(List.of(40, 70), trace.prompts());
            assertEquals(skipped, trace.skippedRows());
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "\uFEFFContextTokens,GeneratedTokens\r\n7,1\r\n\r\n,\r\n9,1",
                "Requests, by hour\n\ntime;context_tokens\n0,5;7\n1,5; 9 \n",
                "# exported\nprompt\tREQUEST TOKENS\t\n\"a\tb\nc\"\t7.0\nd\t\"9\"\t\n",
                "input_length\n7\ninput_length\n9\n",
            })
    void howASpreadsheetSavedItDoesNotMatter(String text) throws IOException {
        assertEquals(List.of(7, 9), read(text, null));
        assertEquals(List.of(7), read(text, 1));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            t,ContextTokens\\n1,1,234       | line 2 has 3 fields, but the header has 2
            t,ContextTokens,n\\n7,1         | line 2 has 2 fields, but the header has 3
            t;ContextTokens\\n1;1.000       | line 2 has ContextTokens "1.000"
            t,ContextTokens\\n1,            | line 2 has ContextTokens ""
            t,ContextTokens\\n1,7\\nTotal,7 | line 3 is a total
            ContextTokens,input_length      | both ContextTokens and input_length
            t,tokens\\n1,7                  | one of the columns ContextTokens, Request tokens
            t,ContextTokens\\n1,0           | no requests but for 1 with no tokens
            [{"input_length": 7}]\\n[]      | line 2 follows the end
            [{"input_length": 7}            | not valid JSON
            """)
    void whatCouldBeMisreadIsRefused(String text, String cause) {
        Failure failure = assertThrows(Failure.class, () -> read(text.replace("\\n", "\n"), null));
        assertTrue(failure.getMessage().contains(cause), failure.getMessage());
    }

    @ParameterizedTest
    @ValueSource(strings = {"{\"input_length\": 7}\n", "input_length\n7\n"})
    void aGzipFileThatIsCutShortIsRefused(String rows) throws IOException {
        for (int copies : new int[] {1, 50_000}) {
            byte[] whole = gzip(rows.repeat(copies).getBytes(StandardCharsets.UTF_8));
            Path file = Files.write(folder.resolve("trace.gz"), Arrays.copyOf(whole, whole.length - 9));
            Failure failure = assertThrows(Failure.class, () -> Trace.read(file, null));
            assertTrue(failure.getMessage().endsWith("cut short"), failure.getMessage());
        }
    }

    private static byte[] gzip(byte[] bytes) throws IOException {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(packed)) {
            out.write(bytes);
        }
        return packed.toByteArray();
    }

    @Test
    void aTraceWithNoRequestsIsRefused() {
        assertTrue(
                assertThrows(Failure.class, () -> read("\n", null)).getMessage().endsWith("no requests"));
    }
}
