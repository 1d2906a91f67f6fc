package io.kvbridge.spi;

import io.kvbridge.UnavailableException;
import io.kvbridge.internal.device.HostDevice;
import io.kvbridge.internal.libc.Libc;
import io.kvbridge.internal.libc.MemoryFile;
import io.kvbridge.internal.libc.Pages;
import io.kvbridge.internal.value.Limits;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A read-only mapping of another process's {@linkplain Memory#sharedKey shared memory}. Whatever that process
 * says or does, no read of the runs that this returns can leave the mapping, or fault.
 */
public final class PeerMemory implements AutoCloseable {
    private final MemoryFile.Key key;
    private final MemoryFile file = new MemoryFile();
    private @Nullable Pages pages;

    /** It holds nothing until {@link #map}. */
    public PeerMemory(byte[] sharedKey) throws IOException {
        key = MemoryFile.Key.decode(sharedKey);
        if (key.bytes() < 1 || key.bytes() > Limits.BYTES_PER_PLANE) {
            throw new IOException("the peer claims " + key.bytes() + " bytes of shared memory");
        }
    }

    /** Throws unless this process can make and map shared memory. */
    public static void requireAvailable() throws UnavailableException {
        if (!Libc.canMap()) {
            throw new UnavailableException(
                    "shared pools need Linux, and the JVM flag --enable-native-access for the module io.kvbridge");
        }
    }

    /** Maps the memory of a process in this PID namespace. Call {@link #close} whatever happens. */
    public void map(long pid) throws IOException {
        Pages reserved = Pages.inaccessible(key.bytes());
        pages = reserved;
        file.open(pid, key, reserved);
        file.close();
    }

    /** Where runs that the peer has offered lie in this process. They may be read until {@link #close}. */
    public Runs locate(Runs offered) throws IOException {
        MemorySegment all =
                MemorySegment.ofAddress(Objects.requireNonNull(pages).address()).reinterpret(key.bytes());
        int lowest = 0;
        int highest = 0;
        for (int i = 0; i < offered.blockCount; i++) {
            lowest = Math.min(lowest, offered.blockId(i));
            highest = Math.max(highest, offered.blockId(i));
        }
        Runs.Pattern pattern = offered.pattern();
        List<Memory.Area> planes = new ArrayList<>(offered.planes.size());
        try {
            Objects.checkIndex(lowest, Integer.MAX_VALUE);
            for (Memory.Area plane : offered.planes) {
                if (pattern != null) {
                    long extent =
                            Math.addExact(Math.multiplyExact(pattern.count() - 1, pattern.stride()), pattern.length());
                    Objects.checkFromIndexSize(pattern.offset(), extent, plane.blockBytes());
                }
                MemorySegment own =
                        all.asSlice(plane.address() - key.address(), plane.extent(Math.incrementExact(highest)));
                planes.add(new Memory.Area(own.address(), plane.blockBytes(), plane.strideBytes(), own));
            }
        } catch (IndexOutOfBoundsException | ArithmeticException outside) {
            throw new IOException("the peer has offered bytes that lie outside its shared memory", outside);
        }
        Memory memory = new Memory(HostDevice.DIRECT, key.name(), highest + 1, planes);
        return new Runs(memory, planes, offered.blockIds, offered.firstBlock, offered.blockCount, pattern);
    }

    /** Nothing may be reading. A second call does nothing. */
    @Override
    public void close() {
        file.close();
        if (pages != null) {
            pages.unmap();
        }
    }
}
