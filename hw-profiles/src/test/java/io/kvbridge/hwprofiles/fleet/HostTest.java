package io.kvbridge.hwprofiles.fleet;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.hwprofiles.profile.BadInputException;
import io.kvbridge.hwprofiles.report.HostName;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HostTest {
    @TempDir
    Path folder;

    @Test
    void aFileAsPeopleSaveItGivesItsHosts() throws IOException {
        assertEquals(
                List.of(
                        new Host("a", "a:7400"),
                        new Host("10.0.0.2", "10.0.0.2:9"),
                        new Host("c", "[::1]:7"),
                        new Host("<i x>", "d:1")),
                read("\uFEFFa \r\n\r\n# rack 2\r\n\u00a010.0.0.2:9 # spare\r\nc\t[::1]:7\r\n<i x> d:1"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            a,b           | line 1: 'a,b' is not one host
            a~b slots=8   | line 2: 'b slots=8' is not one host
            a~A           | 'A' is listed twice
            h:1~h:2       | write NAME HOST:PORT
            ~# nobody     | from 1 to 10000 hosts, not 0
            """)
    void whatIsNotAListOfHostsIsRefusedWithItsLine(String text, String message) {
        String refusal = assertThrows(BadInputException.class, () -> read(text.replace('~', '\n')))
                .getMessage();
        assertTrue(refusal.contains(message), refusal);
    }

    @Test
    void anotherEncodingIsRefused() throws IOException {
        Path file = Files.writeString(folder.resolve("hosts"), "a\n", StandardCharsets.UTF_16LE);
        assertTrue(assertThrows(BadInputException.class, () -> Host.read(file))
                .getMessage()
                .contains("UTF-8"));
    }

    @Test
    void aShortNameFitsAnyDomainButAnAddressOnlyItself() {
        assertTrue(HostName.same("Node-1", "node-1.example.org"));
        assertFalse(HostName.same("node-1.a.org", "node-1.b.org"));
        assertFalse(HostName.same("node-1", "node-10"));
        assertFalse(HostName.same("10", "10.0.0.1"));
    }

    private List<Host> read(String text) throws IOException {
        return Host.read(Files.writeString(folder.resolve("hosts"), text));
    }
}
