package io.kvbridge.kv;

import static io.kvbridge.kv.DrawnModel.pick;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.kvbridge.kv.DrawnModel.Keeps;
import io.kvbridge.kv.DrawnModel.Part;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * One rank of an engine whose layout is drawn at random. It is the reference: it walks through every position of every
 * tensor, says what belongs there, and uses none of the kit's arithmetic.
 */
final class DrawnRank {
    final MemorySegment memory;
    final CacheDescription description;
    final List<Table> groups = new ArrayList<>();

    private final DrawnModel model;
    private final Ranks ranks;
    private final int tensorRank;
    private final int tokens;
    private int blocks;
    private long end;

    /** What all the ranks of an engine have in common. A cut of 0 means one stage. */
    record Ranks(int tensorSize, int cut, int contextSize, int interleave, boolean keepsWindows) {
        static Ranks draw(DrawnModel model, Random random, boolean keepsWindows) {
            int size = pick(random, 1, 1, 2, 4, 8);
            int mostHeads = model.layers().stream()
                    .filter(layer -> layer.keeps() != Keeps.STATE)
                    .flatMap(layer -> layer.parts().stream())
                    .mapToInt(Part::heads)
                    .reduce(1, Math::max);
            int context = Math.min(Math.max(1, size / mostHeads), pick(random, 1, 2, 4));
            int cut = size == 8 ? 0 : random.nextInt(model.layers().size());
            return new Ranks(size, cut, context, model.entryTokens() * pick(random, 1, 1, 2, 4), keepsWindows);
        }

        int count() {
            return cut == 0 ? tensorSize : 2 * tensorSize;
        }
    }

    /** A group of layers, and the request's block table for it. */
    static final class Table {
        private final List<Tensor> tensors = new ArrayList<>();
        Keeps keeps;
        int blockTokens;
        int span;
        int[] ids;
    }

    private record Level(String name, int size, long stride) {}

    private record Tensor(List<Integer> layers, Part part, boolean both, long offset, List<Level> levels) {}

    DrawnRank(DrawnModel model, Ranks ranks, int rank, int tokens, Random random) {
        this.model = model;
        this.ranks = ranks;
        this.tokens = tokens;
        tensorRank = rank % ranks.tensorSize();
        int stage = rank / ranks.tensorSize();
        Map<List<?>, List<Integer>> members = new LinkedHashMap<>();
        int endLayer =
                stage == 0 && ranks.cut() > 0 ? ranks.cut() : model.layers().size();
        for (int layer = stage == 0 ? 0 : ranks.cut(); layer < endLayer; layer++) {
            Keeps keeps = model.layers().get(layer).keeps();
            keeps = keeps == Keeps.WINDOW && !ranks.keepsWindows() ? Keeps.ALL : keeps;
            members.computeIfAbsent(List.of(keeps, random.nextInt(2)), _ -> new ArrayList<>())
                    .add(layer);
        }
        List<List<Integer>> layersOfGroups = new ArrayList<>();
        members.forEach((key, layers) -> {
            groups.add(table((Keeps) key.getFirst(), random));
            layersOfGroups.add(layers);
        });
        dealBlocks(random);
        boolean shared = random.nextInt(3) == 0;
        long page = 0;
        for (int group = 0; group < groups.size(); group++) {
            end = shared ? 0 : end;
            addTensors(groups.get(group), layersOfGroups.get(group), shared, random);
            page = Math.max(page, end);
        }
        for (Table group : groups) {
            for (int index = 0; shared && index < group.tensors.size(); index++) {
                group.tensors.get(index).levels().addFirst(new Level("block", blocks, page));
            }
        }
        memory = Arena.ofAuto().allocate(shared ? page * blocks : end);
        description = CacheDescription.of(
                        "drawn", groups.stream().map(this::describe).toList())
                .tensorRank(tensorRank, ranks.tensorSize())
                .stage(stage, ranks.cut() == 0 ? 1 : 2);
    }

    private Table table(Keeps keeps, Random random) {
        Table table = new Table();
        table.keeps = keeps;
        table.blockTokens = ranks.interleave() * pick(random, 1, 1, 2, 3, 4);
        table.span = table.blockTokens * ranks.contextSize();
        table.ids = new int[(keeps == Keeps.STATE ? 1 : (tokens - 1) / table.span + 1) + random.nextInt(2)];
        return table;
    }

    private void dealBlocks(Random random) {
        blocks = groups.stream().mapToInt(group -> group.ids.length).sum() + 1;
        List<Integer> free = new ArrayList<>(IntStream.range(1, blocks).boxed().toList());
        Collections.shuffle(free, random);
        for (Table group : groups) {
            for (int entry = 0; entry < group.ids.length; entry++) {
                boolean slidOut = group.keeps == Keeps.WINDOW && (entry + 1) * group.span <= tokens - model.window();
                group.ids[entry] = slidOut ? 0 : free.removeLast();
            }
        }
    }

    private void addTensors(Table group, List<Integer> layers, boolean shared, Random random) {
        boolean stacked = random.nextBoolean()
                && layers.stream().map(model.layers()::get).distinct().count() == 1;
        for (List<Integer> some :
                stacked ? List.of(layers) : layers.stream().map(List::of).toList()) {
            List<Part> parts = model.layers().get(some.getFirst()).parts();
            boolean both = parts.size() > 1 && parts.get(0).pairsWith(parts.get(1)) && random.nextInt(4) > 0;
            for (int index = 0; index < parts.size(); index += both && index == 0 ? 2 : 1) {
                group.tensors.add(tensor(group, some, parts.get(index), both && index == 0, shared, random));
            }
        }
    }

    private Tensor tensor(Table group, List<Integer> layers, Part part, boolean both, boolean shared, Random random) {
        List<Level> order = new ArrayList<>();
        order.add(new Level("layer", layers.size(), 0));
        order.add(new Level("input", part.inputs(), 0));
        if (!shared) {
            order.add(new Level("block", blocks, 0));
        }
        if (both) {
            order.add(new Level("kv", 2, 0));
        }
        if (part.heads() > 0) {
            order.add(new Level("head", Math.max(1, part.heads() / ranks.tensorSize()), 0));
        }
        if (group.keeps != Keeps.STATE) {
            int entries = group.blockTokens / part.tokensPerEntry();
            int kernelBlocks = entries % 2 == 0 && random.nextInt(4) == 0 ? 2 : 1;
            order.add(new Level("token", kernelBlocks, 0));
            order.add(new Level("token", entries / kernelBlocks, 0));
        }
        Collections.shuffle(order, random);
        order.add(
                random.nextInt(5) == 0 ? random.nextInt(order.size()) : order.size(),
                new Level("value", part.values(), 0));
        List<Level> levels = new ArrayList<>();
        long stride = part.valueBytes();
        for (Level level : order.reversed()) {
            stride += random.nextInt(6) == 0 ? 1 + random.nextInt(8) : 0;
            levels.addFirst(new Level(level.name(), level.size(), stride));
            stride *= level.size();
        }
        end += stride;
        return new Tensor(layers, part, both, end - stride, levels);
    }

    private CacheGroup describe(Table group) {
        List<CacheTensor> tensors = new ArrayList<>();
        for (Tensor tensor : group.tensors) {
            Part part = tensor.part();
            CacheTensor described = CacheTensor.in(memory, tensor.offset())
                    .type("type" + part.valueBytes(), part.valueBytes())
                    .layers(tensor.layers().stream().mapToInt(layer -> layer).toArray())
                    .tokensPerEntry(part.tokensPerEntry());
            for (Level level : tensor.levels()) {
                described = described.axis(level.name(), level.size(), level.stride());
            }
            described = tensor.both() ? described : described.part(part.name());
            tensors.add(part.heads() > 0 ? described.splitByHead(part.heads()) : described);
        }
        if (group.keeps == Keeps.STATE) {
            return CacheGroup.state(tensors);
        }
        return (group.keeps == Keeps.ALL
                        ? CacheGroup.full(group.blockTokens, tensors)
                        : CacheGroup.window(group.blockTokens, model.window(), tensors))
                .contextParallel(tensorRank % ranks.contextSize(), ranks.contextSize(), ranks.interleave());
    }

    int[][] tables() {
        return groups.stream().map(group -> group.ids).toArray(int[][]::new);
    }

    /** The tables while the prompt is still computed. Its windows have other blocks then, which nobody may read. */
    int[][] tables(int computed) {
        int[][] tables = tables();
        for (int group = 0; computed < tokens && group < tables.length; group++) {
            if (groups.get(group).keeps == Keeps.WINDOW) {
                List<Integer> used = groups.stream()
                        .flatMap(table -> IntStream.of(table.ids).boxed())
                        .toList();
                List<Integer> free = new ArrayList<>(IntStream.range(1, blocks)
                        .filter(id -> !used.contains(id))
                        .boxed()
                        .toList());
                long before = groups.subList(0, group).stream()
                        .flatMapToInt(table -> IntStream.of(table.ids))
                        .filter(id -> id == 0)
                        .count();
                free.subList(0, (int) before).clear();
                tables[group] = IntStream.of(tables[group])
                        .map(id -> id == 0 ? free.removeFirst() : id)
                        .toArray();
            }
        }
        return tables;
    }

    /** Writes what prefill has after so many tokens, in one layer. Windows and state are right only at the end. */
    void compute(int computed, int layer) {
        paint(memory, 0, computed, layer);
    }

    /** All of this rank's memory, as it should be after a handoff. */
    byte[] expected(int cachedTokens) {
        byte[] image = new byte[(int) memory.byteSize()];
        for (int layer = 0; layer < model.layers().size(); layer++) {
            paint(MemorySegment.ofArray(image), cachedTokens, tokens, layer);
        }
        return image;
    }

    private void paint(MemorySegment target, int cached, int computed, int layer) {
        for (Table group : groups) {
            for (Tensor tensor : group.tensors) {
                if (tensor.layers().contains(layer) && (group.keeps == Keeps.ALL || computed == tokens)) {
                    walk(tensor.levels(), tensor.offset(), new HashMap<>(), at -> {
                        int entry = entry(group, tensor.part(), at, cached, computed);
                        if (entry >= 0 && tensor.layers().get(at.get("layer")) == layer) {
                            write(target, tensor, layer, entry, at);
                        }
                    });
                }
            }
        }
    }

    /** Which of the prompt's entries lies at a position; -1 if none, or if it is not to be there. */
    private int entry(Table group, Part part, Map<String, Integer> at, int cached, int computed) {
        int block = at.get("block");
        int position = IntStream.range(0, group.ids.length)
                .filter(i -> block != 0 && group.ids[i] == block)
                .findFirst()
                .orElse(-1);
        if (position < 0 || group.keeps == Keeps.STATE) {
            return position == 0 ? 0 : -1;
        }
        int token = position * group.span - 1;
        for (int mine = -1; mine < at.get("token") * part.tokensPerEntry(); ) {
            token++;
            mine += token / ranks.interleave() % ranks.contextSize() == tensorRank % ranks.contextSize() ? 1 : 0;
        }
        int after = token + part.tokensPerEntry();
        boolean finished = computed == tokens ? token < tokens : after <= computed;
        boolean kept = group.keeps == Keeps.ALL || after > tokens - model.window();
        return finished && kept && (position + 1) * group.span > cached ? token / part.tokensPerEntry() : -1;
    }

    private void write(MemorySegment target, Tensor tensor, int layer, int entry, Map<String, Integer> at) {
        Part part = tensor.part();
        String name = at.getOrDefault("kv", 0) == 1 ? "v" : part.name();
        int head = tensorRank * part.heads() / ranks.tensorSize() + at.getOrDefault("head", 0);
        for (int i = 0; i < part.valueBytes(); i++) {
            target.set(
                    JAVA_BYTE,
                    at.get("address") + (long) i,
                    model.value(layer, name, head, entry, at.get("input"), at.get("value"), i));
        }
    }

    private static void walk(
            List<Level> levels, long address, Map<String, Integer> at, Consumer<Map<String, Integer>> visit) {
        if (levels.isEmpty()) {
            at.put("address", (int) address);
            visit.accept(at);
            return;
        }
        Level level = levels.getFirst();
        int outer = at.getOrDefault(level.name(), 0);
        for (int position = 0; position < level.size(); position++) {
            at.put(level.name(), outer * level.size() + position);
            walk(levels.subList(1, levels.size()), address + position * level.stride(), at, visit);
        }
        at.put(level.name(), outer);
    }
}
