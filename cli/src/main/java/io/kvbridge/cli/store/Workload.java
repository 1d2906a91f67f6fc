package io.kvbridge.cli.store;

import io.kvbridge.cli.input.Trace;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The requests of a replay, each a list of block ids. */
public final class Workload {
    public static final int BLOCK_TOKENS = 512;

    private static final int BUILT_IN_REQUESTS = 1000;
    private static final int SYSTEM_PROMPTS = 4;
    private static final int SYSTEM_PROMPT_BLOCKS = 3;
    private static final int OPEN_CONVERSATIONS = 60;

    private final int count;
    private final Iterator<Prompt> prompts;

    /**
     * A request.
     *
     * @param whole how many of its first blocks are full
     */
    record Prompt(List<Long> ids, int whole) {}

    private Workload(int count, Stream<Prompt> prompts) {
        this.count = count;
        this.prompts = prompts.limit(count).iterator();
    }

    public static Workload of(Trace trace) {
        List<Integer> tokens = trace.prompts();
        return new Workload(tokens.size(), IntStream.range(0, tokens.size()).mapToObj(request -> {
            List<Long> ids = LongStream.of(trace.hashIds(request)).boxed().toList();
            return new Prompt(ids, Math.min(ids.size(), tokens.get(request) / BLOCK_TOKENS));
        }));
    }

    /**
     * Conversations that take turns. Each begins with one of a few system prompts, and grows with every turn until
     * it ends.
     */
    public static Workload builtIn(@Nullable Integer requests) {
        RandomGenerator random = new SplittableRandom(1);
        Map<Integer, List<Long>> conversations = new HashMap<>();
        return new Workload(Objects.requireNonNullElse(requests, BUILT_IN_REQUESTS), Stream.generate(() -> {
            int number = random.nextInt(OPEN_CONVERSATIONS);
            List<Long> ids = conversations.computeIfAbsent(number, _ -> {
                long first = (long) random.nextInt(SYSTEM_PROMPTS) * SYSTEM_PROMPT_BLOCKS;
                return LongStream.range(first, first + SYSTEM_PROMPT_BLOCKS)
                        .boxed()
                        .collect(Collectors.toCollection(ArrayList::new));
            });
            random.longs(1 + random.nextInt(8)).forEach(ids::add);
            if (random.nextInt(3) == 0) {
                conversations.remove(number);
            }
            return new Prompt(List.copyOf(ids), ids.size());
        }));
    }

    int count() {
        return count;
    }

    Prompt next() {
        return prompts.next();
    }
}
