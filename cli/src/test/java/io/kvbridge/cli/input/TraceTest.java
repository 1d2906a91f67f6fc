package io.kvbridge.cli.input;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.cli.console.Failure;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TraceTest {
    @TempDir
    Path folder;

    private List<Integer> read(String text, Integer requests) throws IOException {
        return Trace.read(Files.writeString(folder.resolve("trace.jsonl"), text), requests);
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

    @Test
    void aTraceWithNoRequestsIsRefused() {
        assertTrue(
                assertThrows(Failure.class, () -> read("\n", null)).getMessage().endsWith("no requests"));
    }
}
