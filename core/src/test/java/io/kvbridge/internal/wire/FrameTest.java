package io.kvbridge.internal.wire;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Footprint;
import io.kvbridge.fencing.Indices;
import io.kvbridge.fencing.Stripes;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import io.kvbridge.spi.Runs;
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
    private static final String COPY = "0000003e" + "1e" + "0000000000000007"
            + "01" + "00000002" + "0000000500000003" + "00" + "00000002" + "00000001"
            + "0000000000000004" + "0000000000000002" + "0000000000000008" + "0000000000000003";
    private static final String OFFER = "00000031" + "21" + "0000000000000007"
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

    /** The fields after the id. */
    private static Body body(byte[] frame) {
        return new Body(ByteBuffer.wrap(frame).position(Math.min(frame.length, Frame.HEADER_BYTES + Long.BYTES)));
    }

    private static Body body(String hex) {
        return body(HexFormat.of().parseHex(hex));
    }

    @Test
    void storedFramesAreReadAndWrittenAsTheyWere() throws ProtocolException {
        Footprint positions = body(COPY).positions(6, 3);
        assertEquals("3 runs of 2 bytes at 4 with stride 8 of blocks [5, 3] in planes 1..2", positions.toString());
        assertEquals(
                COPY, hex(Frame.about(FrameType.COPY, 7).positions(positions).finish()));

        Runs runs = body(OFFER).runs();
        assertEquals(0xff00000000001000L + 4 * 32, runs.cursor(16).address());
        assertEquals(OFFER, hex(Frame.about(FrameType.OFFER, 7).runs(runs).finish()));

        assertEquals(Reason.PEER_CANCELLED, body(STOP).failure().reason());
        assertEquals(
                STOP,
                hex(Frame.about(FrameType.STOP, 7)
                        .result(Result.failure(Reason.CANCELLED, "no"))
                        .finish()));

        ByteBuffer data = ByteBuffer.allocate(Frame.DATA_FRAME_BYTES);
        Frame.data(data, 7, 256, 64);
        assertEquals(DATA, hex(data));
    }

    @Test
    void aPadPutsThePayloadOnACacheLineWhereverTheStreamStands() {
        for (long position = 0; position < 200; position++) {
            ByteBuffer out = ByteBuffer.allocate(2 * Frame.ALIGN_BYTES);
            Frame.pad(out, position);
            int padBytes = out.position();
            Frame.data(out, 7, 0, 1);
            assertEquals(0, (position + out.position()) % Frame.ALIGN_BYTES);
            if (padBytes > 0) {
                assertEquals(padBytes - Frame.HEADER_BYTES, out.getInt(0));
                assertEquals(FrameType.PAD.code(), out.get(Integer.BYTES));
            }
        }
    }

    @Test
    void typesKeepTheirCodes() {
        assertEquals(
                "LINK1 WELCOME2 JOIN3 JOINED4 REFUSE5 PING6 PONG7 ROUTE_OPEN10 ROUTE_ACCEPT11 ROUTE_PROBE12"
                        + " ROUTE_READY13 ROUTE_CLOSE14 ROUTE_FORGET15 OPEN20 ADMITTED21 FINISH22 ENDED23 COPY30 GO31"
                        + " DATA32 OFFER33 TAKEN34 CONFIRM35 DONE36 STOP37 LET_GO38 PAD39 REQUEST40 REPLY41",
                Arrays.stream(FrameType.values())
                        .map(type -> type.name() + type.code())
                        .collect(Collectors.joining(" ")));
    }

    @Test
    void aFrameThatStopsSomethingCannotMakeItSucceed() {
        Body stop =
                body(hex(Frame.about(FrameType.STOP, 7).result(Result.SUCCESS).finish()));
        assertThrows(ProtocolException.class, stop::failure);
    }

    @Property(tries = 300, seed = "1")
    void fieldsSurviveTheWire(
            @ForAll long number,
            @ForAll byte[] bytes,
            @ForAll @AlphaChars String text,
            @ForAll @UniqueElements List<@IntRange(max = 999) Integer> blocks)
            throws ProtocolException {
        Indices listed = Indices.of(blocks.stream().mapToInt(Integer::intValue).toArray(), 1000, "block");
        Frame frame = Frame.about(FrameType.COPY, 1).bytes(bytes).int64(number).text(text + "é");
        Body body = body(hex(
                frame.positions(new Footprint(listed, listed, Stripes.WHOLE)).finish()));
        assertArrayEquals(bytes, body.bytes());
        assertEquals(number, body.int64());
        assertEquals(text + "é", body.text(Limits.MESSAGE_BYTES));
        assertArrayEquals(listed.toArray(), body.positions(1000, 1000).blocks().toArray());
        assertThrows(ProtocolException.class, body::flag);
    }

    @Test
    void fuzzedBodiesAreRefusedOrLieWithinTheirBounds() {
        SplittableRandom random = new SplittableRandom(1);
        int accepted = 0;
        for (int round = 0; round < 60_000; round++) {
            byte[] bytes = HexFormat.of().parseHex(List.of(COPY, OFFER, STOP).get(round % 3));
            for (int changes = random.nextInt(1, 4); changes > 0; changes--) {
                bytes[random.nextInt(bytes.length)] =
                        (byte) (random.nextBoolean() ? random.nextInt() : random.nextInt(-1, 3));
            }
            accepted +=
                    parses(round % 3, body(Arrays.copyOf(bytes, bytes.length - Math.max(0, random.nextInt(-20, 9)))))
                            ? 1
                            : 0;
        }
        assertTrue(accepted > 3000 && accepted < 57_000, "accepted " + accepted);
    }

    private static boolean parses(int kind, Body body) {
        try {
            if (kind == 0) {
                Footprint positions = body.positions(6, 3);
                assertTrue(Arrays.stream(positions.blocks().toArray()).allMatch(block -> block >= 0 && block < 6));
                assertTrue(Arrays.stream(positions.planes().toArray()).allMatch(plane -> plane >= 0 && plane < 3));
            } else if (kind == 1) {
                Runs runs = body.runs();
                assertEquals(1, runs.cursor(runs.bytes() - 1).contiguous(1));
            } else {
                assertTrue(body.failure().detail().chars().noneMatch(Character::isISOControl));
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
