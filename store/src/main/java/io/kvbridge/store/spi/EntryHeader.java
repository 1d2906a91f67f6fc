package io.kvbridge.store.spi;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * What describes an entry wherever it is stored outside memory. docs/store-tiers.md gives the layout.
 *
 * @param checksum see {@link #checksum(Key, MemorySegment)}
 */
public record EntryHeader(Entry entry, int checksum) {
    /** It divides a sector, so that a device writes a header whole or not at all. */
    public static final int BYTES = 128;

    private static final int MAGIC_AND_VERSION = 'K' << 24 | 'V' << 16 | 'E' << 8 | 1;
    private static final int CHECKED_BYTES = BYTES - Integer.BYTES;

    /** The header for an entry with these bytes. */
    public static EntryHeader of(Entry entry, MemorySegment bytes) {
        return new EntryHeader(entry, checksum(entry.key(), bytes));
    }

    /** CRC32C of the key and then the bytes, so that sound bytes under another key fail it. */
    public static int checksum(Key key, MemorySegment bytes) {
        CRC32C crc = new CRC32C();
        crc.update(key.write(ByteBuffer.allocate(Key.BYTES)).flip());
        crc.update(bytes.asByteBuffer());
        return (int) crc.getValue();
    }

    /** The header at an offset, or null if what lies there is cut short or is no sound header. */
    public static @Nullable EntryHeader parse(byte[] bytes, int offset) {
        if (bytes.length - offset < BYTES) {
            return null;
        }
        ByteBuffer in = ByteBuffer.wrap(bytes, offset, BYTES);
        if (in.getInt() != MAGIC_AND_VERSION || in.getInt(offset + CHECKED_BYTES) != ownChecksum(bytes, offset)) {
            return null;
        }
        int size = in.getInt();
        Key key = Key.read(in);
        long span = in.getLong();
        int depth = in.getInt();
        int checksum = in.getInt();
        int tenantBytes = Byte.toUnsignedInt(in.get());
        if (size < 1 || size > Entry.MAX_BYTES || tenantBytes > Entry.MAX_TENANT_BYTES) {
            return null;
        }
        String tenant = new String(bytes, in.position(), tenantBytes, StandardCharsets.UTF_8);
        return new EntryHeader(new Entry(key, size, tenant, span, depth), checksum);
    }

    public byte[] toBytes() {
        byte[] tenant = entry.tenant().getBytes(StandardCharsets.UTF_8);
        if (tenant.length > Entry.MAX_TENANT_BYTES) {
            throw new IllegalArgumentException("a tenant's name has " + tenant.length + " bytes");
        }
        ByteBuffer out = ByteBuffer.allocate(BYTES).putInt(MAGIC_AND_VERSION).putInt((int) entry.bytes());
        entry.key().write(out).putLong(entry.span()).putInt(entry.depth()).putInt(checksum);
        out.put((byte) tenant.length).put(tenant);
        return out.putInt(CHECKED_BYTES, ownChecksum(out.array(), 0)).array();
    }

    private static int ownChecksum(byte[] bytes, int offset) {
        CRC32C crc = new CRC32C();
        crc.update(bytes, offset, CHECKED_BYTES);
        return (int) crc.getValue();
    }
}
