package io.kvbridge.hwprofiles.process;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ExitsTest {
    private static final List<ProcessId> RANKS = IntStream.range(0, 4)
            .mapToObj(rank -> new ProcessId(100 + rank, 5000 + rank))
            .toList();

    @TempDir
    Path proc;

    @BeforeEach
    void mount() throws IOException {
        Files.createFile(Files.createDirectory(proc.resolve("self")).resolve("stat"));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3})
    void aRankThatStaysAliveIsNamed(int rank) throws IOException {
        stat(rank, "S", 20, 5000 + rank);
        assertEquals(Optional.of("process " + (100 + rank) + " is still alive"), watch());
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3})
    void aRankThatCannotBeObservedHasNotExited(int rank) throws IOException {
        Files.createDirectories(proc.resolve((100 + rank) + "/stat"));
        assertTrue(watch().orElseThrow().startsWith("process " + (100 + rank) + " cannot be observed"));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3})
    void aRankWhosePidNowNamesAnotherProcessHasExited(int rank) throws IOException {
        stat(rank, "S", 20, 9000);
        assertEquals(Optional.empty(), watch());
    }

    @Test
    void aZombieHasExitedOnlyOnceItsOtherThreadsHave() throws IOException {
        stat(0, "Z", 2, 5000);
        assertTrue(watch().isPresent());
        stat(0, "Z", 1, 5000);
        assertEquals(Optional.empty(), watch());
    }

    @Test
    void anEmptyProcShowsNoExit() throws IOException {
        Files.delete(proc.resolve("self/stat"));
        assertTrue(watch().orElseThrow().contains("not mounted"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aProcessIsKilledOnlyUnderItsOwnStartTime(boolean asOnMacos) throws Exception {
        ProcessTable table = asOnMacos ? new SystemTable(null) : ProcessTable.ofThisSystem();
        Process cat = new ProcessBuilder("cat").start();
        try {
            ProcessId real = table.at(cat.pid()).orElseThrow();
            table.kill(new ProcessId(real.pid(), real.started() - 1));
            cat.getOutputStream().write('x');
            cat.getOutputStream().flush();
            assertEquals('x', cat.getInputStream().read());

            table.kill(real);
            assertEquals(Optional.empty(), Exits.await(table, List.of(real), Deadline.in(Duration.ofMinutes(1))));
        } finally {
            cat.destroyForcibly();
        }
    }

    private Optional<String> watch() {
        return Exits.await(new SystemTable(proc), RANKS, Deadline.in(Duration.ZERO));
    }

    private void stat(int rank, String state, int threads, long started) throws IOException {
        Files.writeString(
                Files.createDirectories(proc.resolve(Integer.toString(100 + rank)))
                        .resolve("stat"),
                "%d (a) Z (name) %s 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 %d 0 %d 0 0\n"
                        .formatted(100 + rank, state, threads, started));
    }
}
