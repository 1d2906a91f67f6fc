package io.kvbridge.spi;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

@EnabledOnOs(OS.LINUX)
@Timeout(60)
class ExitWatchTest {
    @TempDir
    Path proc;

    private ExitWatch watch;
    private int nextPid = 100;

    @BeforeEach
    void makeAProcOfOurOwn() throws IOException {
        linkSelf(ProcessHandle.current().pid());
        watch = new ExitWatch("kvbridge-test-exits", proc);
    }

    @AfterEach
    void close() {
        watch.close();
    }

    @Test
    void aRealProcessIsProvenGoneOnceItHasExited() throws Exception {
        ExitWatch real = new ExitWatch("kvbridge-test-exits");
        Process child = new ProcessBuilder("cat").start();
        CompletableFuture<Boolean> aliveAtTheProof = new CompletableFuture<>();
        real.watch(child.pid())
                .whenExited(() -> aliveAtTheProof.complete(Files.exists(Path.of("/proc/" + child.pid()))));
        child.getOutputStream().close();
        assertFalse(aliveAtTheProof.get());
        real.close();
    }

    @Test
    void aLookThatFailsIsNoProof() throws Exception {
        Path stat = spawn(1, 5);
        CompletableFuture<Boolean> exited = new CompletableFuture<>();
        ExitWatch.Watched reader = watch.watch(1);
        // Reading a folder fails, as reading anything does with no descriptor left.
        Files.delete(stat);
        Files.createDirectory(stat);
        reader.whenExited(() -> exited.complete(true));
        awaitAPoll();
        assertFalse(exited.isDone());
        assertThrows(IOException.class, () -> watch.watch(1));

        Files.delete(stat);
        assertTrue(exited.get());
    }

    @Test
    void anotherProcessUnderTheSameIdProvesThatTheFirstHasExited() throws Exception {
        spawn(1, 5);
        CompletableFuture<Boolean> exited = new CompletableFuture<>();
        watch.watch(1).whenExited(() -> exited.complete(true));
        awaitAPoll();
        assertFalse(exited.isDone());
        spawn(1, 6);
        assertTrue(exited.get());
    }

    @Test
    void anErrorInTheReportNeitherEndsTheWatchNorLosesTheProof() throws Exception {
        Path stat = spawn(1, 5);
        CountDownLatch reports = new CountDownLatch(2);
        watch.watch(1).whenExited(() -> {
            reports.countDown();
            if (reports.getCount() > 0) {
                throw new OutOfMemoryError("injected");
            }
        });
        Files.delete(stat);
        assertTrue(reports.await(50, TimeUnit.SECONDS));
    }

    @Test
    void aProcOfAnotherPidNamespaceIsNotBelieved() throws IOException {
        spawn(1, 5);
        linkSelf(ProcessHandle.current().pid() + 1);
        assertNull(watch.watch(1));
    }

    private void linkSelf(long pid) throws IOException {
        Files.deleteIfExists(proc.resolve("self"));
        Files.createSymbolicLink(proc.resolve("self"), Path.of(Long.toString(pid)));
    }

    private Path spawn(int pid, int startTime) throws IOException {
        Path stat = Files.createDirectories(proc.resolve(Integer.toString(pid))).resolve("stat");
        return Files.writeString(stat, pid + " (odd) name) S" + " 0".repeat(18) + " " + startTime + " 0 0\n");
    }

    /** Processes are looked at in order, so once a later one's exit is seen, the earlier ones have been looked at. */
    private void awaitAPoll() throws Exception {
        Path stat = spawn(++nextPid, 1);
        CompletableFuture<Boolean> exited = new CompletableFuture<>();
        watch.watch(nextPid).whenExited(() -> exited.complete(true));
        Files.delete(stat);
        exited.get();
    }
}
