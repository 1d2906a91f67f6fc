package io.kvbridge.internal.value;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Ticket;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.SplittableRandom;
import java.util.zip.CRC32;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.LongRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;

class GrantTicketTest {
    /** Written by version 1. It must be read for ever. */
    private static final String STORED =
            "kvb1.DnByZWZpbGwtMDo3MDAwAQIDBAUGBwgREhMUFRYXGCEiIyQlJicoAQKsAgMCgIACAUABAAEBASE2Ei4";

    private static final GrantId GRANT = new GrantId(0x1112131415161718L, 0x2122232425262728L);

    private static GrantTicket ticket(boolean writable, List<GrantPart> parts) {
        return GrantTicket.of(new Address("prefill-0", 7000), 0x0102030405060708L, GRANT, writable, parts);
    }

    @Test
    void aStoredTicketIsReadAndWrittenAsItWas() {
        GrantPart kv = GrantPart.whole(GRANT, 0, 300, new long[] {32_768, 32_768, 64});
        GrantTicket expected = ticket(true, List.of(kv, kv, GrantPart.whole(GRANT, 0, 0, new long[] {1})));
        assertAlike(expected, GrantTicket.parse(STORED));
        assertAlike(expected, GrantTicket.parse(STORED + "\r\n"));
        assertEquals(STORED, expected.encode());
    }

    @Property(tries = 300, seed = "1")
    void anyShapesSurviveTheirText(
            @ForAll boolean writable,
            @ForAll @Size(min = 1, max = 5) List<@IntRange(max = 1 << 26) Integer> blocks,
            @ForAll @Size(max = 9) List<@LongRange(max = 1 << 20) Long> lengths) {
        long[] planeBytes = lengths.stream().mapToLong(Long::longValue).toArray();
        GrantTicket ticket = ticket(
                writable,
                blocks.stream()
                        .map(count -> GrantPart.whole(GRANT, 0, count, planeBytes))
                        .toList());
        assertAlike(ticket, GrantTicket.parse(ticket.encode()));
    }

    @Test
    void aLaterVersionIsNamed() {
        String later = "kvb2" + STORED.substring(4);
        assertTrue(assertThrows(IllegalArgumentException.class, () -> Ticket.decode(later))
                .getMessage()
                .contains("version 2"));
    }

    @Test
    void aTicketThatIsCutShortOrHasAWrongCharacterIsRefusedWithoutBeingQuoted() {
        for (int at = 0; at < STORED.length() - 1; at++) {
            String changed =
                    STORED.substring(0, at) + (STORED.charAt(at) == 'A' ? 'B' : 'A') + STORED.substring(at + 1);
            for (String damaged : List.of(changed, STORED.substring(0, at))) {
                var refusal = assertThrows(IllegalArgumentException.class, () -> Ticket.decode(damaged));
                assertFalse(refusal.getMessage().contains(STORED.substring(30, 40)));
                assertNull(refusal.getCause());
            }
        }
    }

    @Test
    void fuzzedFieldsUnderARightChecksumAreRefusedOrMakeASoundTicket() {
        SplittableRandom random = new SplittableRandom(1);
        byte[] stored = Base64.getUrlDecoder().decode(STORED.substring(5));
        int accepted = 0;
        for (int round = 0; round < 20_000; round++) {
            byte[] bytes = Arrays.copyOf(stored, stored.length + (random.nextBoolean() ? 0 : random.nextInt(-8, 9)));
            for (int changes = random.nextInt(1, 4); changes > 0; changes--) {
                bytes[random.nextInt(bytes.length)] = (byte) random.nextInt();
            }
            CRC32 crc = new CRC32();
            crc.update(bytes, 0, bytes.length - 4);
            ByteBuffer.wrap(bytes).putInt(bytes.length - 4, (int) crc.getValue());
            GrantTicket ticket;
            try {
                ticket = GrantTicket.parse("kvb1." + Base64.getUrlEncoder().encodeToString(bytes));
            } catch (IllegalArgumentException refused) {
                continue;
            }
            accepted++;
            assertTrue(ticket.parts().stream().allMatch(part -> part.totalBytes() >= 0));
            assertAlike(ticket, GrantTicket.parse(ticket.encode()));
        }
        assertTrue(accepted > 1000 && accepted < 19_000, "accepted " + accepted);
    }

    private static void assertAlike(GrantTicket expected, GrantTicket actual) {
        assertEquals(
                List.of(
                        expected.owner(),
                        expected.incarnation(),
                        expected.grant(),
                        expected.writable(),
                        expected.partCount()),
                List.of(actual.owner(), actual.incarnation(), actual.grant(), actual.writable(), actual.partCount()));
        for (int part = 0; part < expected.partCount(); part++) {
            assertTrue(expected.part(part).sameShape(actual.part(part)));
        }
    }
}
