package io.kvbridge.cli.handoff;

import io.kvbridge.cli.memory.BlockPattern;
import io.kvbridge.kv.LayerKind;
import io.kvbridge.kv.Shard;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * One rank's part of a chunk's pattern. The pattern is defined on the blocks of the whole cache, so ranks that split
 * the heads differently agree on every byte.
 */
final class ShardPattern implements ChunkPattern {
    private final Shard shard;
    private final LayerKind kind;
    private final List<Run> runs = new ArrayList<>();
    private final long firstPlane;

    private record Run(long offset, long length, long wholeOffset) {}

    ShardPattern(Shard shard, LayerKind kind) {
        this.shard = shard;
        this.kind = kind;
        firstPlane = (long) shard.kinds().indexOf(kind) << Integer.SIZE;
        shard.forEachRun(kind, (offset, length, wholeOffset) -> {
            Run last = runs.isEmpty() ? null : runs.getLast();
            if (last != null && last.offset + last.length == offset && last.wholeOffset + last.length == wholeOffset) {
                runs.set(runs.size() - 1, new Run(last.offset, last.length + length, last.wholeOffset));
            } else {
                runs.add(new Run(offset, length, wholeOffset));
            }
        });
    }

    @Override
    public IntStream planesOf(int layer) {
        int index = shard.layers(kind).indexOf(layer);
        int each = shard.planesPerLayer(kind);
        return index < 0 ? IntStream.empty() : IntStream.range(index * each, (index + 1) * each);
    }

    @Override
    public void write(MemorySegment block, Chunk chunk, int plane, int position, int layer) {
        BlockPattern content = BlockPattern.pattern(chunk.seed(), firstPlane + plane, position);
        for (Run run : runs) {
            content.write(block, run.offset, run.length, run.wholeOffset);
        }
    }

    @Override
    public long wrongBytes(MemorySegment block, Chunk chunk, int plane, int position) {
        BlockPattern content = BlockPattern.pattern(chunk.seed(), firstPlane + plane, position);
        long wrong = 0;
        for (Run run : runs) {
            wrong += content.wrongBytes(block, run.offset, run.length, run.wholeOffset);
        }
        return wrong;
    }
}
