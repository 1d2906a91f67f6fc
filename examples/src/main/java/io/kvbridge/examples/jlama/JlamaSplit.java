package io.kvbridge.examples.jlama;

import com.github.tjake.jlama.tensor.KvBufferCache.KvBuffer;
import io.kvbridge.Bridge;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Settings;
import io.kvbridge.Ticket;
import io.kvbridge.examples.jlama.Engine.Generation;
import io.kvbridge.kv.Arrival;
import io.kvbridge.kv.Handoff;
import io.kvbridge.kv.KvCache;
import io.kvbridge.kv.Parallelism;
import io.kvbridge.kv.Slots;
import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.io.Writer;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Splits Jlama into a prefill process and this decode process, and compares what it generates with an unsplit run. The
 * one argument is a folder with a model that Jlama can load; without it a tiny one is written.
 */
public final class JlamaSplit implements AutoCloseable {
    static final Options OPTIONS = Options.within(Duration.ofMinutes(10));

    private static final String AS_PREFILL = "--as-prefill";
    private static final int PROMPT_TOKENS = 70;
    private static final int NEW_TOKENS = 12;

    private final Engine engine;
    private final Bridge bridge;
    private final KvCache pool;
    private final Handoff handoff;
    private final int[] prompt;
    private final Process prefill;

    /** How a request went: the transfer's outcome, the layers that it brought, and what decode then generated. */
    record Served(Outcome transfer, int layersLoaded, Generation generation) {}

    JlamaSplit(Path model) throws IOException {
        engine = new Engine(model);
        prompt = engine.seededPrompt(PROMPT_TOKENS);
        String secret = UUID.randomUUID().toString();
        bridge = Bridge.start(Settings.defaults().secret(secret));
        pool = KvCache.allocate(bridge, engine.layout.whole(), PROMPT_TOKENS / engine.layout.blockTokens() + 1, 1);
        handoff = Handoff.between(engine.layout, Parallelism.tensor(1), Parallelism.tensor(1));
        ProcessBuilder command = new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.command().addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        command.command().add("--class-path=" + System.getProperty("java.class.path"));
        command.command().addAll(List.of(JlamaSplit.class.getName(), AS_PREFILL, model.toString()));
        command.environment().put(Prefill.SECRET, secret);
        prefill = command.redirectError(ProcessBuilder.Redirect.INHERIT).start();
    }

    public static void main(String[] arguments) throws IOException {
        if (arguments.length == 2 && arguments[0].equals(AS_PREFILL)) {
            Prefill.run(Path.of(arguments[1]));
        } else if (arguments.length == 0) {
            Path folder = Files.createTempDirectory("tiny-llama");
            folder.toFile().deleteOnExit();
            try (Stream<Path> files = Files.list(TinyModel.write(folder))) {
                files.forEach(file -> file.toFile().deleteOnExit());
            }
            compare(folder);
        } else if (arguments.length == 1 && Files.isRegularFile(Path.of(arguments[0], "config.json"))) {
            compare(Path.of(arguments[0]));
        } else {
            System.err.println(
                    "usage: JlamaSplit [FOLDER], where FOLDER holds config.json, tokenizer.json and weights");
            System.exit(2);
        }
    }

    private static void compare(Path model) throws IOException {
        try (JlamaSplit split = new JlamaSplit(model)) {
            Generation expected = split.inOneProcess();
            report("one process", expected, expected);
            Served whole = split.serve(false);
            report("split, " + whole.transfer(), whole.generation(), expected);
            Served cut = split.serve(true);
            report(
                    "prefill killed after " + cut.layersLoaded() + " layers, "
                            + cut.transfer().reason() + ", recomputed",
                    cut.generation(),
                    expected);
            report("control with no transfer", split.withoutTransfer(), expected);
            if (!whole.transfer().succeeded()
                    || !whole.generation().tokens().equals(expected.tokens())
                    || !cut.generation().tokens().equals(expected.tokens())) {
                throw new IllegalStateException("the split engine did not do what the unsplit one did");
            }
        }
    }

    private static void report(String run, Generation generation, Generation expected) {
        String verdict = generation.tokens().equals(expected.tokens()) ? "the same" : "different";
        IO.println(run + "\n  " + generation.tokens() + ": " + verdict + " tokens; logits differ by at most "
                + generation.largestLogitDifference(expected));
    }

    Generation inOneProcess() {
        try (KvBuffer cache = engine.emptyCache()) {
            engine.prefill(prompt, cache);
            return engine.decode(prompt, cache, NEW_TOKENS);
        }
    }

    Generation withoutTransfer() {
        try (KvBuffer cache = engine.emptyCache()) {
            return engine.decode(prompt, cache, NEW_TOKENS);
        }
    }

    Served serve(boolean killPrefill) throws IOException {
        int layers = engine.layout.model().layers().size();
        Ticket ticket = ask(killPrefill ? Prefill.STALL : "");
        try (Slots slots = pool.reserve(prompt.length - 1).orElseThrow();
                KvBuffer cache = engine.emptyCache()) {
            Arrival arrival = handoff.read(Map.of(0, ticket), slots, OPTIONS);
            if (killPrefill) {
                IntStream.range(0, layers / 2)
                        .forEach(layer -> arrival.layer(layer).await());
                prefill.destroyForcibly();
            }
            int layer = 0;
            while (layer < layers && arrival.layer(layer).await().succeeded()) {
                engine.load(cache, slots, layer++);
            }
            Outcome outcome = arrival.await();
            if (!outcome.succeeded()) {
                engine.prefill(prompt, cache);
            }
            return new Served(outcome, layer, engine.decode(prompt, cache, NEW_TOKENS));
        }
    }

    /** The engine's own channel, which here is the prefill process's standard input and output. */
    private Ticket ask(String prefix) throws IOException {
        Writer requests = prefill.outputWriter(StandardCharsets.US_ASCII);
        requests.write(IntStream.of(prompt).mapToObj(Integer::toString).collect(Collectors.joining(" ", prefix, "\n")));
        requests.flush();
        BufferedReader replies = prefill.inputReader(StandardCharsets.US_ASCII);
        String ticket = replies.readLine();
        if (ticket == null) {
            throw new EOFException("the prefill process ended before it gave a ticket");
        }
        return Ticket.decode(ticket);
    }

    @Override
    public void close() {
        prefill.destroyForcibly().onExit().join();
        bridge.close();
        engine.close();
    }
}
