package io.kvbridge.internal.value;

import io.kvbridge.Part;
import io.kvbridge.Slice;
import io.kvbridge.Ticket;
import java.io.ByteArrayOutputStream;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.regex.Pattern;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/**
 * A ticket and its text: {@code kvb1.}, then URL-safe Base64 of the fields and their CRC-32. {@code docs/protocol.md}
 * has the layout.
 */
public record GrantTicket(Address owner, long incarnation, GrantId grant, boolean writable, List<GrantPart> parts)
        implements Ticket {
    private static final int VERSION = 1;
    private static final Pattern FORM = Pattern.compile("kvb([0-9]{1,6})\\.(.*)");

    /** The ticket for a grant of views with these shapes. */
    public static GrantTicket of(
            Address owner, long incarnation, GrantId grant, boolean writable, List<? extends Slice<?>> views) {
        Limits.within(views.size(), 1, Limits.PARTS_PER_GRANT, "the number of views in a grant");
        long planes = views.stream().mapToLong(Slice::planeCount).sum();
        Limits.within(planes, 0, Limits.PLANES_PER_GRANT, "the number of planes in all the views of a grant");
        List<GrantPart> parts = new ArrayList<>();
        for (Slice<?> view : views) {
            long[] planeBytes = new long[view.planeCount()];
            Arrays.setAll(planeBytes, view::blockBytes);
            parts.add(GrantPart.whole(grant, parts.size(), view.blockCount(), planeBytes));
        }
        return new GrantTicket(owner, incarnation, grant, writable, List.copyOf(parts));
    }

    public static GrantTicket parse(String text) {
        Limits.within(text.length(), 1, Limits.TICKET_CHARS, "the length of a ticket");
        var form = FORM.matcher(text.strip());
        if (!form.matches()) {
            throw new IllegalArgumentException("this is not a kvbridge ticket, which is one line that begins 'kvb1.'");
        }
        if (Integer.parseInt(form.group(1)) != VERSION) {
            throw new IllegalArgumentException("the ticket has format version " + form.group(1)
                    + ", and this kvbridge reads version " + VERSION + "; upgrade it");
        }
        try {
            byte[] bytes = Base64.getUrlDecoder().decode(form.group(2));
            ByteBuffer in = ByteBuffer.wrap(bytes, 0, bytes.length - Integer.BYTES);
            if (ByteBuffer.wrap(bytes).getInt(in.limit()) == checksum(bytes, in.limit())) {
                return read(in);
            }
        } catch (IllegalArgumentException | IndexOutOfBoundsException | BufferUnderflowException damaged) {
            // The cause is left out, since its message may quote the secret text.
        }
        throw new IllegalArgumentException("the ticket is damaged or cut short; pass on exactly what encode() gave");
    }

    private static GrantTicket read(ByteBuffer in) {
        byte[] address = new byte[(int) number(in, 1, Limits.NAME_BYTES)];
        in.get(address);
        Address owner = Address.parse(new String(address, StandardCharsets.UTF_8));
        long incarnation = in.getLong();
        GrantId grant = new GrantId(in.getLong(), in.getLong());
        boolean writable = number(in, 0, 1) == 1;
        List<GrantPart> parts = new ArrayList<>();
        long planesLeft = Limits.PLANES_PER_GRANT;
        do {
            long alike = number(in, 1, Limits.PARTS_PER_GRANT - parts.size());
            int blocks = (int) number(in, 0, Limits.BLOCKS_PER_POOL);
            long[] planeBytes = new long[(int) number(in, 0, Math.min(Limits.PLANES_PER_POOL, planesLeft / alike))];
            planesLeft -= planeBytes.length * alike;
            for (int plane = 0; plane < planeBytes.length; ) {
                int end = plane + (int) number(in, 1, planeBytes.length - plane);
                Arrays.fill(planeBytes, plane, end, number(in, 0, Limits.BYTES_PER_PLANE / Math.max(1, blocks)));
                plane = end;
            }
            while (alike-- > 0) {
                parts.add(GrantPart.whole(grant, parts.size(), blocks, planeBytes));
            }
        } while (in.hasRemaining());
        return new GrantTicket(owner, incarnation, grant, writable, List.copyOf(parts));
    }

    @Override
    public String encode() {
        var out = new ByteArrayOutputStream();
        byte[] address = address().getBytes(StandardCharsets.UTF_8);
        number(out, address.length);
        out.writeBytes(address);
        out.writeBytes(ByteBuffer.allocate(3 * Long.BYTES)
                .putLong(incarnation)
                .putLong(grant.high())
                .putLong(grant.low())
                .array());
        number(out, writable ? 1 : 0);
        for (int first = 0, end = 0; first < parts.size(); first = end) {
            while (end < parts.size() && parts.get(end).sameShape(parts.get(first))) {
                end++;
            }
            number(out, end - first);
            writeShape(out, parts.get(first));
        }
        out.writeBytes(ByteBuffer.allocate(Integer.BYTES)
                .putInt(checksum(out.toByteArray(), out.size()))
                .array());
        String text =
                "kvb" + VERSION + "." + Base64.getUrlEncoder().withoutPadding().encodeToString(out.toByteArray());
        Limits.within(text.length(), 1, Limits.TICKET_CHARS, "the length of the ticket for views of so many shapes");
        return text;
    }

    private static void writeShape(ByteArrayOutputStream out, Part part) {
        number(out, part.blockCount());
        number(out, part.planeCount());
        for (int first = 0, end = 0; first < part.planeCount(); first = end) {
            while (end < part.planeCount() && part.blockBytes(end) == part.blockBytes(first)) {
                end++;
            }
            number(out, end - first);
            number(out, part.blockBytes(first));
        }
    }

    private static void number(ByteArrayOutputStream out, long value) {
        for (; value > 0x7F; value >>>= 7) {
            out.write((int) value | 0x80);
        }
        out.write((int) value);
    }

    private static long number(ByteBuffer in, long least, long most) {
        long value = 0;
        int shift = 0;
        byte next;
        do {
            next = in.get();
            value |= (next & 0x7FL) << shift;
            shift += 7;
        } while (next < 0 && shift < 63);
        return Limits.within(value, least, most, "a field");
    }

    private static int checksum(byte[] bytes, int length) {
        var crc = new CRC32();
        crc.update(bytes, 0, length);
        return (int) crc.getValue();
    }

    @Override
    public String address() {
        return owner.toString();
    }

    @Override
    public int partCount() {
        return parts.size();
    }

    @Override
    public GrantPart part(int index) {
        return parts.get((int) Limits.within(index, 0, parts.size() - 1, "the index of a part of this grant"));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof GrantTicket ticket && grant.equals(ticket.grant);
    }

    @Override
    public int hashCode() {
        return grant.hashCode();
    }

    @Override
    public String toString() {
        return "Ticket[" + (writable ? "write to " : "read from ") + owner + ", redacted]";
    }
}
