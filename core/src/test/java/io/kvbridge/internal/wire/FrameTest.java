package io.kvbridge.internal.wire;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Footprint;
import io.kvbridge.fencing.Indices;
import io.kvbridge.fencing.Stripes;
import io.kvbridge.internal.value.Result;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.AlphaChars;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.UniqueElements;
import org.junit.jupiter.api.Test;

class FrameTest {
    // Version 1's bytes, field by field. They must be read and written like this for as long as it is spoken.
    private static final String COPY =
            "00000054" + "1e" + "0000000000000007" + "0000000000000001" + "0000000000000002" + "00" + "01" + "00000003"
                    + "01" + "00000002" + "0000000500000003" + "00" + "00000002" + "00000001"
                    + "0000000000000004" + "0000000000000002" + "0000000000000008" + "0000000000000003";
    private static final String OFFER =
            "00000043" + "21" + "0000000000000007" + "0000000000000100" + "00000001" + "aa" + "00000001" + "70"
                    + "00000001" + "ff00000000001000" + "0000000000000010" + "0000000000000020"
                    + "00000002" + "0000000900000004" + "00";
    private static final String STOP = "00000029" + "25" + "0000000000000007" + "0000000e"
            + "504545525f43414e43454c4c4544" + "00000002" + "6e6f" + "00000005" + "4e45564552";
    private static final String DATA = "00000014" + "20" + "0000000000000007" + "0000000000000100" + "00000040";

    private static String hex(ByteBuffer frame) {
        byte[] bytes = new byte[frame.limit()];
        frame.get(0, bytes);
        return HexFormat.of().formatHex(bytes);
    }

    private static String hex(Frame frame) {
        return hex(FieldWriter.encode(frame));
    }

    private static Frame read(byte[] frame) throws ProtocolException {
        return FrameType.of(frame[Integer.BYTES]).read(ByteBuffer.wrap(frame).position(Frame.HEADER_BYTES));
    }

    private static Frame read(String hex) throws ProtocolException {
        return read(HexFormat.of().parseHex(hex));
    }

    @Test
    void storedFramesAreReadAndWrittenAsTheyWere() throws ProtocolException {
        var copy = (TransferFrame.Copy) read(COPY);
        assertEquals(
                "3 runs of 2 bytes at 4 with stride 8 of blocks [5, 3] in planes 1..2",
                copy.positions().within(6, 3).toString());
        assertEquals(COPY, hex(new TransferFrame.Copy(7, 1, 2, false, true, 3, copy.positions())));

        var offer = (AttemptFrame.Offer) read(OFFER);
        assertEquals(0xff00000000001000L + 4 * 32, offer.runs().cursor(16).address());
        assertEquals(OFFER, hex(new AttemptFrame.Offer(7, 256, new byte[] {(byte) 0xaa}, "p", offer.runs())));

        assertEquals(
                Reason.PEER_CANCELLED, ((AttemptFrame.Stop) read(STOP)).cause().reason());
        assertEquals(STOP, hex(new AttemptFrame.Stop(7, Result.failure(Reason.CANCELLED, "no"))));

        ByteBuffer data = ByteBuffer.allocate(ChunkFormat.HEAD_BYTES);
        ChunkFormat.writeHead(data, false, 7, 256, 64);
        assertEquals(DATA, hex(data));
    }

    @Test
    void aPeerOfTheFirstReleaseHasNoCapabilities() throws ProtocolException {
        assertEquals(new LinkFrame.Hello(256, 0), read("00000004" + "01" + "00000100"));
        assertEquals(
                new LinkFrame.Welcome(7, 256, List.of("p"), 0, 0, List.of()),
                read("00000015" + "02" + "0000000000000007" + "00000100" + "00000001" + "00000001" + "70"));
    }

    @Test
    void aTrailerConfirmsOnlyItsOwnChunk() throws IOException {
        ByteBuffer trailer = ByteBuffer.allocate(ChunkFormat.trailerBytes(true));
        ChunkFormat.writeTrailer(trailer, true, 7, 320, ChunkFormat.HELD);
        assertEquals("0000000000000007" + "0000000000000140" + "01", hex(trailer));
        assertEquals(ChunkFormat.HELD, ChunkFormat.readTrailer(trailer.rewind(), true, 7, 320));
        assertThrows(IOException.class, () -> ChunkFormat.readTrailer(trailer.rewind(), true, 7, 256));
        assertThrows(IOException.class, () -> ChunkFormat.readTrailer(trailer.rewind(), true, 8, 320));
    }

    @Test
    void aPadPutsThePayloadOnACacheLineWhereverTheStreamStands() {
        for (long position = 0; position < 200; position++) {
            ByteBuffer out = ByteBuffer.allocate(2 * ChunkFormat.ALIGN_BYTES);
            ChunkFormat.writePad(out, position);
            int padBytes = out.position();
            ChunkFormat.writeHead(out, true, 7, 0, 1);
            assertEquals(0, (position + out.position()) % ChunkFormat.ALIGN_BYTES);
            if (padBytes > 0) {
                assertEquals(padBytes - Frame.HEADER_BYTES, out.getInt(0));
                assertEquals(FrameType.PAD.code(), out.get(Integer.BYTES));
            }
        }
    }

    @Test
    void typesKeepTheirCodes() {
        assertEquals(
                "LINK1 WELCOME2 JOIN3 JOINED4 REFUSE5 PING6 PONG7 LINK_END8 MIRROR9 ROUTE_OPEN10 ROUTE_ACCEPT11 ROUTE_PROBE12"
                        + " ROUTE_READY13 ROUTE_CLOSE14 ROUTE_FORGET15 OPEN20 ADMITTED21 FINISH22 ENDED23 CHECKED_DATA29 COPY30 GO31"
                        + " DATA32 OFFER33 TAKEN34 CONFIRM35 DONE36 STOP37 LET_GO38 PAD39 REQUEST40 REPLY41 CALL42 ABANDON43",
                Arrays.stream(FrameType.values())
                        .map(type -> type.name() + type.code())
                        .collect(Collectors.joining(" ")));
    }

    @Test
    void aFrameThatStopsSomethingCannotMakeItSucceed() {
        assertThrows(ProtocolException.class, () -> read(hex(new AttemptFrame.Stop(7, Result.SUCCESS))));
    }

    @Property(tries = 300, seed = "1")
    void fieldsSurviveTheWire(
            @ForAll long number,
            @ForAll byte[] bytes,
            @ForAll @AlphaChars String text,
            @ForAll @UniqueElements List<@IntRange(max = 999) Integer> blocks)
            throws ProtocolException {
        Indices listed = Indices.of(blocks.stream().mapToInt(Integer::intValue).toArray(), 1000, "block");
        String service = text.substring(0, Math.min(text.length(), 100)) + "é";
        var ask = (RequestFrame.Ask) read(hex(new RequestFrame.Ask(number, service, bytes)));
        assertArrayEquals(bytes, ask.message());
        assertEquals(number, ask.request());
        assertEquals(service, ask.service());
        Positions positions = Positions.of(new Footprint(listed, listed, Stripes.WHOLE));
        var copy = (TransferFrame.Copy) read(hex(new TransferFrame.Copy(1, 1, 1, false, false, 0, positions)));
        assertArrayEquals(
                listed.toArray(), copy.positions().within(1000, 1000).blocks().toArray());
    }

    @Test
    void fuzzedBodiesAreRefusedOrLieWithinTheirBounds() {
        SplittableRandom random = new SplittableRandom(1);
        int accepted = 0;
        for (int round = 0; round < 60_000; round++) {
            byte[] bytes = HexFormat.of().parseHex(List.of(COPY, OFFER, STOP).get(round % 3));
            for (int changes = random.nextInt(1, 4); changes > 0; changes--) {
                bytes[random.nextInt(Frame.HEADER_BYTES, bytes.length)] =
                        (byte) (random.nextBoolean() ? random.nextInt() : random.nextInt(-1, 3));
            }
            accepted +=
                    parses(round % 3, Arrays.copyOf(bytes, bytes.length - Math.max(0, random.nextInt(-20, 9)))) ? 1 : 0;
        }
        assertTrue(accepted > 3000 && accepted < 57_000, "accepted " + accepted);
    }

    private static boolean parses(int kind, byte[] frame) {
        try {
            if (kind == 0) {
                Footprint positions =
                        ((TransferFrame.Copy) read(frame)).positions().within(6, 3);
                assertTrue(Arrays.stream(positions.blocks().toArray()).allMatch(block -> block >= 0 && block < 6));
                assertTrue(Arrays.stream(positions.planes().toArray()).allMatch(plane -> plane >= 0 && plane < 3));
            } else if (kind == 1) {
                Runs runs = ((AttemptFrame.Offer) read(frame)).runs();
                assertEquals(1, runs.cursor(runs.bytes() - 1).contiguous(1));
            } else {
                assertTrue(((AttemptFrame.Stop) read(frame))
                        .cause()
                        .detail()
                        .chars()
                        .noneMatch(Character::isISOControl));
            }
            return true;
        } catch (ProtocolException refused) {
            return false;
        } catch (IllegalArgumentException outside) {
            assertEquals(0, kind, "only positions may be well-formed and yet wrong");
            return false;
        }
    }
}
