package io.kvbridge.cli.handoff;

import io.kvbridge.cli.memory.BlockPattern;
import io.kvbridge.kv.LayerKind;
import io.kvbridge.kv.Shard;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A pattern that depends only on each value's layer, part, token and head. So two caches agree on it, whatever
 * their block sizes and orders. Tokens beyond the prompt, or before a window, need not move, and are not
 * checked.
 */
final class ValuePattern implements ChunkPattern {
    private final Shard shard;
    private final LayerKind kind;
    private final List<List<Run>> byPlane;

    private record Run(long offset, long length, int layer, String part, int token, long position) {}

    ValuePattern(Shard shard, LayerKind kind) {
        this.shard = shard;
        this.kind = kind;
        byPlane = Stream.<List<Run>>generate(ArrayList::new)
                .limit(shard.planeCount(kind))
                .toList();
        shard.forEachValue(
                kind,
                (plane, offset, length, layer, part, token, position) ->
                        byPlane.get(plane).add(new Run(offset, length, layer, part, token, position)));
    }

    /** About how much heap the patterns of a shard take. */
    static long heapBytes(Shard shard) {
        LongAdder runs = new LongAdder();
        shard.kinds().forEach(kind -> shard.forEachValue(kind, (_, _, _, _, _, _, _) -> runs.increment()));
        return 64 * runs.sum();
    }

    @Override
    public IntStream planesOf(int layer) {
        return IntStream.range(0, byPlane.size())
                .filter(plane -> byPlane.get(plane).stream().anyMatch(run -> run.layer == layer));
    }

    @Override
    public void write(MemorySegment block, Chunk chunk, int plane, int position, int layer) {
        long firstToken = firstToken(chunk, position);
        for (Run run : byPlane.get(plane)) {
            if (layer == ALL_LAYERS || layer == run.layer) {
                content(chunk, run, firstToken + run.token).write(block, run.offset, run.length, run.position);
            }
        }
    }

    @Override
    public long wrongBytes(MemorySegment block, Chunk chunk, int plane, int position) {
        long firstToken = firstToken(chunk, position);
        long firstKept = kind == LayerKind.SLIDING
                ? chunk.tokens() - shard.layout().model().slidingWindow()
                : 0;
        long wrong = 0;
        for (Run run : byPlane.get(plane)) {
            long token = firstToken + run.token;
            if (kind == LayerKind.RECURRENT || (token >= firstKept && token < chunk.tokens())) {
                wrong += content(chunk, run, token).wrongBytes(block, run.offset, run.length, run.position);
            }
        }
        return wrong;
    }

    private long firstToken(Chunk chunk, int position) {
        long blockTokens = shard.layout().blockTokens();
        if (kind == LayerKind.SLIDING) {
            return (Math.ceilDiv(chunk.tokens(), blockTokens) - shard.blocks(kind, chunk.tokens()) + position)
                    * blockTokens;
        }
        return position * blockTokens * shard.parallelism().contextSize();
    }

    private static BlockPattern content(Chunk chunk, Run run, long token) {
        return BlockPattern.pattern(chunk.seed(), ((long) run.part.hashCode() << Integer.SIZE) + run.layer, token);
    }
}
