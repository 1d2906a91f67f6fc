package io.kvbridge.store.internal.disk;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.kvbridge.store.spi.Key;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

class IndexTest {
    @Test
    void itAgreesWithASetThroughGrowthAndRemovals() {
        Index index = new Index();
        List<Segment> segments = new ArrayList<>();
        for (int number = 0; number < Index.MAX_SEGMENTS; number++) {
            segments.add(new Segment(new SegmentName(Path.of("unused"), number, 1), new Table(Path.of("unused")), 0));
            index.add(segments.getLast());
        }
        List<Segment> used = List.of(segments.getFirst(), segments.getLast());
        used.forEach(segment -> segment.ensureCapacity(Segment.MAX_SLOTS));
        Set<Slot> linked = new HashSet<>();
        Random random = new Random(1);
        for (int step = 0; step < 300_000; step++) {
            Slot slot = new Slot(used.get(random.nextInt(2)), random.nextInt(Segment.MAX_SLOTS));
            // Both segments get the same keys.
            Key key = new Key(0, 0, 0, slot.number());
            assertEquals(linked.contains(slot), index.find(key, slot::equals) != null);
            if (linked.add(slot)) {
                slot.segment().setKey(slot.number(), key);
                index.link(slot.segment(), slot.number());
            } else {
                linked.remove(slot);
                index.unlink(slot.segment(), slot.number());
            }
        }
    }
}
