package io.kvbridge.store.s3;

import static io.kvbridge.store.testing.Entries.figure;
import static io.kvbridge.store.testing.Entries.found;
import static io.kvbridge.store.testing.Entries.range;
import static io.kvbridge.store.testing.Entries.read;
import static io.kvbridge.store.testing.Entries.write;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.testing.Minio;
import io.kvbridge.store.testing.Wait;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@EnabledIfEnvironmentVariable(named = Minio.VARIABLE, matches = ".+")
class RealBucketTest extends MinioRig {
    @ParameterizedTest
    @ValueSource(longs = {1, 4097, 600_000})
    void aNewNodeFindsWhatAnotherWroteInOneObjectForEachSpan(long bytes) throws IOException {
        List<Entry> prompt = range(0, 40, bytes);
        assertEquals(prompt, write(node(ROOMY), prompt));
        assertEquals(3, objects().size());

        S3Driver fresh = node(ROOMY);
        assertEquals(40 * bytes, figure(fresh, "bytes"));
        assertEquals(prompt, found(fresh, range(0, 80, bytes)));
        assertEquals(prompt, read(fresh, prompt));
        assertEquals(range(5, 40, bytes), read(node(ROOMY), range(5, 45, bytes)), "a read needs no look-up before it");
    }

    @Test
    void aMissIsNotRememberedAndALookUpStopsAtTheFirstSpanThatLacksAnEntry() throws IOException {
        S3Driver reader = node(ROOMY);
        long lists = relay.requests("GET .*list-type.*");
        assertEquals(List.of(), found(reader, range(0, 160, SIZE)));
        assertEquals(lists + 1, relay.requests("GET .*list-type.*"));
        write(node(ROOMY), range(0, 20, SIZE));
        assertEquals(range(0, 20, SIZE), found(reader, range(0, 160, SIZE)));
    }

    @Test
    void whatAnotherNodeWroteIsNotWrittenAgain() throws IOException {
        write(node(ROOMY), range(0, 20, SIZE));
        S3Driver second = node(ROOMY);
        assertEquals(range(0, 30, SIZE), write(second, range(0, 30, SIZE)));
        assertEquals(10, figure(second, "writtenEntries"));
        assertEquals(range(0, 30, SIZE), read(node(ROOMY), range(0, 30, SIZE)));
    }

    /** Four entries that all prompts share, and two of its own, in one span. */
    private static List<Entry> prompt(int number) {
        return Stream.concat(range(0, 4, SIZE).stream(), range(100 + 2L * number, 102 + 2L * number, SIZE).stream())
                .map(entry -> new Entry(entry.key(), SIZE, "", 7, 0))
                .toList();
    }

    @Test
    void promptsThatPartWithinACrowdedSpanAreAllFoundAndCanBeRemoved() throws IOException {
        S3Driver writer = node(ROOMY);
        int prompts = Catalog.CROWDED + 30;
        for (int number = 0; number < prompts; number++) {
            assertEquals(6, write(writer, prompt(number)).size());
        }
        assertEquals((4 + 2 * prompts) * SIZE, storedBytes());
        S3Driver fresh = node(ROOMY);
        for (int number = 0; number < prompts; number++) {
            assertEquals(prompt(number), found(fresh, prompt(number)));
        }

        // The first prompt's own entries lie in the middle of an object.
        pass(Duration.ofMinutes(1));
        assertEquals(2, found(fresh, prompt(0).subList(4, 6)).size());
        assertTrue(node(ROOMY)
                .remove(IntStream.range(0, prompts)
                        .mapToObj(number -> prompt(number).getLast())
                        .toList()));
        assertEquals(List.of(), objects());
    }

    @Test
    void aRemovedEntryIsGoneFromEveryObjectAndForEveryNode() throws IOException {
        S3Driver first = node(ROOMY);
        write(first, range(0, 32, SIZE));
        // Two nodes that race can each store an entry.
        byte[] whole = get(keyOf(range(0, 16, SIZE)));
        put(keyOf(range(0, 4, SIZE)), Arrays.copyOf(whole, whole.length / 4));

        assertTrue(node(ROOMY).remove(range(3, 4, SIZE)));
        assertEquals(
                List.of(keyOf(range(16, 32, SIZE))),
                objects().stream().map(object -> object.key()).toList());
        assertEquals(range(16, 32, SIZE), read(first, range(0, 32, SIZE)));
        assertEquals(range(0, 3, SIZE), write(first, range(0, 3, SIZE)));
        assertEquals(range(0, 3, SIZE), found(node(ROOMY), range(0, 16, SIZE)));
    }

    @Test
    void oneNodeNeverPassesTheBudgetAndKeepsTheNewest() throws IOException {
        S3Driver node = node(100 * SIZE);
        for (long from = 0; from < 320; from += 32) {
            assertEquals(32, write(node, range(from, from + 32, SIZE)).size());
            assertTrue(storedBytes() <= 100 * SIZE);
        }
        assertEquals(32, read(node, range(288, 320, SIZE)).size());
        assertEquals(List.of(), read(node, range(0, 192, SIZE)));
        assertTrue(figure(node, "evictedEntries") >= 220);
    }

    @Test
    void nodesKeepOneBudgetTogetherThoughNoneAloneWritesAsMuch() throws IOException {
        List<S3Driver> nodes = List.of(node(320 * SIZE), node(320 * SIZE), node(320 * SIZE), node(320 * SIZE));
        for (int span = 0; span < 40; span++) {
            write(nodes.get(span % 4), range(span * 16L, span * 16L + 16, SIZE));
        }
        assertTrue(nodes.stream().mapToLong(node -> figure(node, "sweeps")).sum() > 8);
        Wait.until("the prefix is within its budget", () -> storedBytes() <= 320 * SIZE);
        assertEquals(16, read(nodes.getFirst(), range(624, 640, SIZE)).size());
    }

    @Test
    void aNewNodeTrimsWhatOthersLeftAndNothingOutsideTheTier() throws IOException {
        put(prefix + "notes", new byte[1]);
        put(prefix + "kvbridge-v2/newer", new byte[1]);
        put(prefix + "kvbridge-v1/debris", new byte[1 << 20]);
        write(node(ROOMY), range(0, 160, SIZE));
        S3Driver small = node(40 * SIZE);
        assertEquals(32, figure(small, "entries"));
        assertEquals(4, objects().size());
        assertEquals(2, get(prefix + "notes").length + get(prefix + "kvbridge-v2/newer").length);
    }

    @Test
    void anExpiredEntryIsAMissAndIsDeleted() throws IOException {
        S3Driver node = open(tier(ROOMY).expireAfter(Duration.ofHours(1)), PATIENT);
        write(node, range(0, 16, SIZE));
        sweep(node);
        assertEquals(16, read(node, range(0, 16, SIZE)).size());
        pass(Duration.ofMinutes(61));
        assertEquals(List.of(), read(node, range(0, 16, SIZE)));
        sweep(node);
        assertEquals(List.of(), objects());
    }

    @Test
    void anEntryLargerThanTheBudgetIsRefused() throws IOException {
        S3Driver node = node(SIZE);
        assertEquals(List.of(), write(node, range(0, 1, SIZE + 1)));
        assertEquals(1, figure(node, "oversizedEntries"));
        assertEquals(range(0, 3, SIZE), write(node, range(0, 3, SIZE)));
        assertEquals(SIZE, storedBytes());
    }

    /** The object was written by the first release of the format, and is never made again. */
    @Test
    void anObjectOfFormat1OpensWhole() throws IOException {
        Path fixture = Path.of("src/test/resources/s3-format-1");
        try (Stream<Path> files = Files.walk(fixture)) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                put(prefix + fixture.relativize(file), Files.readAllBytes(file));
            }
        }
        assertEquals(range(16, 19, 100), read(node(ROOMY), range(16, 20, 100)));
    }
}
