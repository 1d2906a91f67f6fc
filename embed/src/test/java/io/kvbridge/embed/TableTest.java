package io.kvbridge.embed;

import static io.kvbridge.embed.NativeTable.text;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.kvbridge.doubles.Cc;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.slf4j.Logger;

class TableTest {
    private static final Path HEADER = Path.of("src/main/c/kvbridge.h");

    private final NativeTable table = new NativeTable();

    @Test
    void theHeaderDeclaresEveryEntryAtItsPosition() throws Exception {
        List<String> declared = Pattern.compile("\\(\\*(\\w+)\\)\\(([^)]*)\\);")
                .matcher(Files.readString(HEADER))
                .results()
                .map(entry -> entry.group(1) + "/"
                        + (entry.group(2).equals("void") ? 0 : entry.group(2).split(",", -1).length))
                .toList();

        assertEquals(table.directory, declared);
    }

    @Test
    void anotherVersionGetsNoTable() throws Exception {
        assertEquals(0, Table.open(Table.VERSION + 1));
    }

    @Test
    void nullPointersAndMissingHandlesGiveErrorsInEveryEntry() throws Throwable {
        List<String> succeeded = new ArrayList<>();
        for (String entry : table.directory) {
            String name = entry.substring(0, entry.indexOf('/'));
            long[] zeros = new long[Integer.parseInt(entry.substring(name.length() + 1))];
            if (zeros.length == 0 || name.equals("availability") || name.equals("bridge_start")) {
                continue;
            }
            long result = table.call(name, zeros);
            if (result >= 0) {
                succeeded.add(name);
            } else {
                String error = table.take(-result);
                assertTrue(error.contains("\"state\"") || error.contains("\"argument\""), name + ": " + error);
            }
        }
        assertEquals(List.of("release", "key_of_tokens"), succeeded);
    }

    @Test
    void aHandleOfAnotherKindAndAReleasedOneAreRefused() throws Throwable {
        long gate = table.call("gate_new");
        assertHas(table.take(-table.call("bridge_dump", gate)), "is not a Bridge");

        assertEquals(1, table.call("release", gate));

        assertEquals(0, table.call("release", gate));
        assertNotEquals(gate, table.call("gate_new"));
        assertHas(table.take(-table.call("gate_open", gate)), "was released");
    }

    @Test
    void aWrongCountIsRefusedBeforeMemoryIsRead() throws Throwable {
        for (long count : new long[] {-1, 1L << 40, Long.MAX_VALUE}) {
            assertHas(table.take(-table.call("key_of_tokens", 0, text(""), count)), "an array has " + count);
        }
    }

    @Test
    void evenAnErrorStaysInsideTheEntry() throws Throwable {
        long failing = Handles.add((AutoCloseable) () -> {
            throw new StackOverflowError();
        });

        assertHas(table.take(-table.call("close", failing)), "internal", "StackOverflowError");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"secret": hunter2hunter2hunter2}               | cannot be read as JSON
            {"secret": "hunter2hunter2hunter2"} {}          | more follows
            {"secret": ["hunter2hunter2hunter2"]}           | secret in the settings must be a string
            {"secert": "hunter2hunter2hunter2"}             | is not a field
            {"secret": "hunter2", "secret": "hunter2again"} | cannot be read as JSON
            ["hunter2"]                                     | must be a JSON object
            {"graceNanos": -1}                              | cannot be negative
            """)
    void badSettingsAreNamedAndNeverQuoted(String settings, String complaint) throws Throwable {
        String error = table.take(-table.call("bridge_start", text(settings), 0, 0));

        assertHas(error, "argument", complaint);
        assertFalse(error.contains("hunter2"), error);
    }

    @Test
    void logsThatNobodyCollectsAreDroppedAndCounted() throws Throwable {
        long queue = table.call("queue_new");
        table.call("log_to", queue, 7, 30);
        Logger log = new Logs().getLoggerFactory().getLogger("test");
        log.info("below the level");
        for (int count = 0; count < Logs.MOST_WAITING + 3; count++) {
            log.warn("record {}", count);
        }
        MemorySegment events = Arena.ofAuto().allocate(ValueLayout.JAVA_LONG, 4L * Logs.MOST_WAITING);

        assertEquals(Logs.MOST_WAITING, table.call("queue_take", queue, events.address(), 2L * Logs.MOST_WAITING, 0));
        assertHas(table.take(events.getAtIndex(ValueLayout.JAVA_LONG, 1)), "record 0");

        log.error("the next");
        assertEquals(1, table.call("queue_take", queue, events.address(), 1, 0));
        assertEquals(7, events.getAtIndex(ValueLayout.JAVA_LONG, 0));
        assertHas(table.take(events.getAtIndex(ValueLayout.JAVA_LONG, 1)), "the next", "\"dropped\":3");
    }

    @Test
    void aCProgramHostsTheJvmAndCopiesABlock(@TempDir Path folder) throws Exception {
        assumeTrue(System.getProperty("os.name").equals("Linux") && Cc.finds("c", "stdio.h"));
        String jdk = System.getProperty("java.home");
        String program = folder.resolve("host").toString();
        Cc.run(
                "c",
                List.of(
                        "-std=c11",
                        "-Wall",
                        "-Wextra",
                        "-Werror",
                        "-I" + HEADER.getParent(),
                        "-I" + jdk + "/include",
                        "-I" + jdk + "/include/linux",
                        "src/test/c/host.c",
                        "-o",
                        program,
                        jdk + "/lib/server/libjvm.so",
                        "-Wl,-rpath," + jdk + "/lib/server"));
        String classPath = System.getProperty("java.class.path") + ":" + System.getProperty("jdk.module.path", "");

        Process host = new ProcessBuilder(
                        program, "-Djava.class.path=" + classPath, "--enable-native-access=ALL-UNNAMED", "-Xrs")
                .redirectErrorStream(true)
                .start();

        assertEquals("keys and values\n", new String(host.getInputStream().readAllBytes(), UTF_8));
        assertEquals(0, host.waitFor());
    }

    private static void assertHas(String text, String... pieces) {
        for (String piece : pieces) {
            assertTrue(text.contains(piece), text);
        }
    }
}
