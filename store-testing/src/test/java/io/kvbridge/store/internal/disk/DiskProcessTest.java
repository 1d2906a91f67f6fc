package io.kvbridge.store.internal.disk;

import static io.kvbridge.store.testing.Entries.figure;
import static io.kvbridge.store.testing.Entries.found;
import static io.kvbridge.store.testing.Entries.range;
import static io.kvbridge.store.testing.Entries.read;
import static io.kvbridge.store.testing.Entries.write;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.testing.Entries;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** A tier in another process, which is killed, or meets a limit of the real kernel. */
@EnabledOnOs(OS.LINUX)
class DiskProcessTest extends DiskRig {
    private static final int ROOM = 256;
    private static final long LARGE = 64 << 10;

    private final List<Process> started = new ArrayList<>();

    @AfterEach
    void killChildren() {
        started.forEach(process -> process.destroyForcibly().onExit().join());
    }

    boolean ioUring() {
        return false;
    }

    @Test
    void aKillAtAnyMomentKeepsWhatWasWrittenAndWhatWasRemoved() throws Exception {
        Random random = new Random(1);
        List<Entry> removed = new ArrayList<>();
        for (long run = 0; run < Integer.getInteger("kills", 3); run++) {
            Process child = start(List.of(), "churn", run * 1_000_000);
            BufferedReader lines = child.inputReader();
            long next = 0;
            int killAfter = 10 + random.nextInt(30);
            for (String line; (line = lines.readLine()) != null; ) {
                next = Long.parseLong(line);
                removed.add(Entries.of(next - 1, SIZE));
                if (--killAfter == 0) {
                    String message = assertThrows(IOException.class, () -> disk.open(List.of(folder), SIZE))
                            .getMessage();
                    assertTrue(message.contains("in use by another node"), message);
                    child.toHandle().destroyForcibly();
                }
            }
            assertEquals(128 + 9, child.waitFor());

            open(ROOM);
            assertTrue(bytesIn(folder, ".data") <= ROOM * SIZE);
            assertEquals(List.of(), found(tier, removed));
            assertEquals(15, read(tier, range(next - 16, next, SIZE)).size());
            List<Entry> listed = new ArrayList<>();
            tier.entries().forEachRemaining(listed::add);
            assertEquals(listed, read(tier, listed));
            assertEquals(0, figure(tier, "damagedEntries"));
            close();
        }
    }

    @Test
    void aWriteThatTheKernelCutsShortIsAMiss() throws Exception {
        assertCopes(List.of("prlimit", "--fsize=" + (2 * LARGE + 4096)), 2);
    }

    @Test
    void aFullDiskGoesOnTakingEntriesInPlaceOfOlderOnes() throws Exception {
        Files.createDirectories(folder);
        List<String> smallDisk = List.of(
                "unshare",
                "--map-root-user",
                "--mount",
                "sh",
                "-c",
                "mount -t tmpfs -o size=1m small \"$0\" && exec \"$@\"",
                folder.toString());
        Process trial = new ProcessBuilder(
                        Stream.concat(smallDisk.stream(), Stream.of("true")).toList())
                .start();
        assumeTrue(trial.waitFor() == 0, "this user cannot mount a tmpfs in a namespace");
        assertCopes(smallDisk, 15);
    }

    private void assertCopes(List<String> prefix, int fits) throws Exception {
        Process child = start(prefix, "fill", 0);
        assertEquals(
                fits + " hits, the last among them, and 1 write error",
                child.inputReader().readLine());
        assertEquals(0, child.waitFor());
    }

    private Process start(List<String> prefix, String job, long first) throws IOException {
        List<String> command = new ArrayList<>(prefix);
        command.addAll(List.of(
                ProcessHandle.current().info().command().orElseThrow(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-XX:-UsePerfData",
                "--enable-native-access=ALL-UNNAMED",
                "-cp",
                System.getProperty("java.class.path"),
                Child.class.getName(),
                job,
                folder.toString(),
                "" + first,
                "" + ioUring()));
        started.add(new ProcessBuilder(command)
                .redirectError(root.resolve("log").toFile())
                .start());
        return started.getLast();
    }

    static final class Child {
        private Child() {}

        public static void main(String[] arguments) throws IOException {
            List<Path> folders = List.of(Path.of(arguments[1]));
            boolean ioUring = Boolean.parseBoolean(arguments[3]);
            if (arguments[0].equals("churn")) {
                churn(DiskDriver.open(folders, ROOM * SIZE, ioUring), Long.parseLong(arguments[2]));
            } else {
                fill(DiskDriver.open(folders, 1 << 30, ioUring));
            }
        }

        /** Prints a number once the 16 before it are written and the last of them is removed again. */
        private static void churn(DiskDriver tier, long first) {
            for (long next = first + 16; !System.out.checkError(); next += 16) {
                assertEquals(16, write(tier, range(next - 16, next, SIZE)).size());
                assertTrue(tier.remove(range(next - 1, next, SIZE)));
                System.out.println(next);
            }
        }

        /** Writes until that fails, and then one entry more. */
        private static void fill(DiskDriver tier) {
            long next = 0;
            while (!write(tier, List.of(Entries.of(next++, LARGE))).isEmpty()) {
                assertTrue(next < 100);
            }
            List<Entry> last = write(tier, List.of(Entries.of(next, LARGE)));
            List<Entry> hits = read(tier, range(0, next + 1, LARGE));
            System.out.println(
                    hits.size() + " hits, the last " + (hits.contains(last.getFirst()) ? "among" : "not among")
                            + " them, and " + figure(tier, "writeErrors") + " write error");
        }
    }
}
