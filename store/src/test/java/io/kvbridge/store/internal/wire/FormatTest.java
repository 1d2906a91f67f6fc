package io.kvbridge.store.internal.wire;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.kvbridge.store.Member;
import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.Key;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The messages of version 1, as a stored file has them: one in hex on each line. */
class FormatTest {
    private static final Key KEY = new Key(1, 2, 3, -4);
    private static final List<Entry> ENTRIES = List.of(new Entry(KEY, 4096, "tenant", 5, 6));
    private static final Duration SHORT = Duration.ofMillis(7);
    private static final Duration LONG = Duration.ofHours(8);
    private static final List<Question> QUESTIONS = List.of(
            new Question.Peek(ENTRIES, SHORT),
            new Question.Lookup(ENTRIES, SHORT, true, 9, LONG),
            new Question.Release(9, 10),
            new Question.Get(ENTRIES, SHORT, false, LONG),
            new Question.Put(ENTRIES, SHORT, KEY, new Question.Writer(11, 12, 13), LONG),
            new Question.Put(ENTRIES, SHORT, null, Question.Writer.WHOLE, LONG),
            new Question.Remove(ENTRIES),
            new Question.Demote(ENTRIES),
            new Question.Ping(),
            new Question.Status(),
            new Question.Drain(List.of(Member.of("store-0:7410", 1.5)), LONG));
    private static final Granted GRANTED =
            new Granted(List.of(), List.of(Granted.Seat.NONE, Granted.Seat.NOT_NEEDED), true, false);
    private static final Figures FIGURES = new Figures(new TreeMap<>(Map.of("entries", 14L)));

    private final List<byte[]> stored;

    FormatTest() throws IOException {
        try (InputStream in = getClass().getResourceAsStream("/store-protocol-v1.txt")) {
            stored = new String(in.readAllBytes(), StandardCharsets.US_ASCII)
                    .lines()
                    .map(HexFormat.of()::parseHex)
                    .toList();
        }
    }

    @Test
    void messagesAreWrittenAsVersionOneWroteThem() {
        Found found = new Found(List.of("memory", "disk"), new byte[] {2, 0}, true);
        Stream<byte[]> written = Stream.concat(
                QUESTIONS.stream().map(Question::encode),
                Stream.of(found.encode(), GRANTED.encode(), FIGURES.encode()));
        assertEquals(
                stored.stream().map(HexFormat.of()::formatHex).toList(),
                written.map(HexFormat.of()::formatHex).toList());
    }

    @Test
    void theyAreReadAlsoWithFieldsOfALaterVersionAtTheirEnd() {
        Iterator<byte[]> longer = stored.stream()
                .map(message -> Arrays.copyOf(message, message.length + 5))
                .iterator();
        QUESTIONS.forEach(question -> assertEquals(question, Question.decode(longer.next())));
        Found found = Found.decode(longer.next(), 2);
        assertEquals(Arrays.asList("disk", null, true), Arrays.asList(found.tier(0), found.tier(1), found.loading()));
        assertEquals(GRANTED, Granted.decode(longer.next(), 2));
        assertEquals(FIGURES, Figures.decode(longer.next()));
    }
}
