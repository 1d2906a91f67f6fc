package io.kvbridge.cli.console;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine.TypeConversionException;

class ByteSizeTest {
    @ParameterizedTest
    @CsvSource({
        "4096, 4096",
        "1B, 1",
        "32KiB, 32768",
        "32 kib, 32768",
        "32K, 32768",
        "2Gi, 2147483648",
        "2GB, 2000000000",
        "1.5MiB, 1572864"
    })
    void sizesTakePlainBytesOrUnits(String text, long bytes) {
        assertEquals(bytes, new ByteSize().convert(text));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "0", "-1", "0.5", "1,024", "KiB", "1iB", "3XB", "99999999999999999999TiB"})
    void anythingElseIsRefused(String text) {
        assertThrows(TypeConversionException.class, () -> new ByteSize().convert(text));
    }
}
