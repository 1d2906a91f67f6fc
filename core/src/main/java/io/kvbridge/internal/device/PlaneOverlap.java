package io.kvbridge.internal.device;

import io.kvbridge.fencing.Stripes;
import io.kvbridge.spi.Memory;
import java.util.ArrayList;
import java.util.List;

/** Finds planes that share bytes, which would let one block's write land in another behind the ledger's back. */
public final class PlaneOverlap {
    private record Placed(Memory.Area area, int blocks) {
        Stripes from(long origin) {
            return new Stripes(area.address() - origin, area.blockBytes(), area.strideBytes(), blocks);
        }
    }

    private PlaneOverlap() {}

    /** Whether any two planes of these memories, which lie on one device, overlap. */
    public static boolean among(List<Memory> memories) {
        List<Placed> planes = new ArrayList<>();
        for (Memory memory : memories) {
            memory.planes().forEach(area -> planes.add(new Placed(area, memory.blocks())));
        }
        planes.sort((a, b) -> Long.compareUnsigned(a.area.address(), b.area.address()));
        for (int i = 0; i < planes.size(); i++) {
            long origin = planes.get(i).area.address();
            Stripes lower = planes.get(i).from(origin);
            for (Placed higher : planes.subList(i + 1, planes.size())) {
                if (Long.compareUnsigned(higher.area.address() - origin, lower.end()) >= 0) {
                    break;
                }
                if (lower.overlaps(higher.from(origin))) {
                    return true;
                }
            }
        }
        return false;
    }
}
