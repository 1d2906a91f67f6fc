package io.kvbridge.conformance;

import io.kvbridge.Bridge;
import io.kvbridge.Settings;
import java.io.IOException;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Runs cases, a soak or a measurement from the command line. */
public final class Main {
    private static final String USAGE = """
            usage: conformance [OPTION]... [CASE]...        a * in a case's name stands for any text
            The cases shortage.* and links.* run only if they are named.
              --list                    name the cases, and run nothing
              --path NAME               tcp by default
              --source DEVICE           host (the default), cuda:0, level-zero:0
              --destination DEVICE
              --option NAME=VALUE       an option of both sides' bridges
              --expect-path TEXT        fail unless the path used contains this
              --size-scale X            of the 16 MiB that a case moves
              --patience X              of the minute that it waits for anything
              --peer HOST:PORT          run the destination at a node that has --serve; both need KVBRIDGE_SECRET
              --reversed                swap the source and the destination
              --repeat N                run everything N times
            In place of cases:
              --soak FAULTS [--seed S]  random faults in mid-copy
              --run-short KIND=TIMES    shortages under traffic: heap, descriptors, native-memory, threads or injected;
                                        may be repeated, as may --first-use
              --first-use KIND          a shortage while a new JVM first uses the library; any kind but injected
              --collector NAME          of the workers that run short: serial (the default), g1 or z
              --flatness TRANSFERS      check that nothing grows
              --release-times ROUNDS    time a release while the peer is frozen
              --serve HOST:PORT         run workers for another node
            Exit: 0 all held, 1 a case failed, 2 bad usage, 3 the path or device is not here.""";

    private final PrintStream out;
    private final List<String> patterns = new ArrayList<>();
    private final List<Function<Suite, CaseResult>> runs = new ArrayList<>();
    private final Map<String, String> options = new LinkedHashMap<>();
    private final Map<Shortage, Integer> shortages = new LinkedHashMap<>();
    private final List<Shortage> atFirstUse = new ArrayList<>();
    private final Map<String, String> values = new HashMap<>();

    private Main(PrintStream out) {
        this.out = out;
    }

    public static void main(String[] arguments) {
        System.exit(run(List.of(arguments), System.out, System.err));
    }

    static int run(List<String> arguments, PrintStream out, PrintStream err) {
        try {
            return new Main(out).parse(arguments).run();
        } catch (IllegalArgumentException | IOException e) {
            err.println("conformance: " + e.getMessage());
            return 2;
        }
    }

    private Main parse(List<String> arguments) {
        for (Iterator<String> words = arguments.iterator(); words.hasNext(); ) {
            String word = words.next();
            if (!word.startsWith("--")) {
                patterns.add(word);
            } else if (Set.of("--help", "--list", "--reversed").contains(word)) {
                values.put(word, "");
            } else if (!USAGE.contains(word + " ")) {
                throw new IllegalArgumentException("there is no option " + word + "; see --help");
            } else if (!words.hasNext()) {
                throw new IllegalArgumentException(word + " needs a value");
            } else if (word.equals("--run-short")) {
                String shortage = words.next();
                if (!shortage.matches("[^=]*=0*[1-9]\\d{0,8}")) {
                    throw new IllegalArgumentException(
                            "--run-short takes KIND=TIMES, such as heap=100, not " + shortage);
                }
                String[] parts = shortage.split("=", 2);
                shortages.put(choice(word, parts[0], Shortage.values()), Integer.parseInt(parts[1]));
            } else if (word.equals("--first-use")) {
                atFirstUse.add(choice(word, words.next(), Shortage.real()));
            } else if (word.equals("--option")) {
                String[] option = words.next().split("=", 2);
                if (option.length < 2) {
                    throw new IllegalArgumentException("--option takes NAME=VALUE, not " + option[0]);
                }
                options.put(option[0], option[1]);
            } else {
                values.put(word, words.next());
            }
        }
        return this;
    }

    private int run() throws IOException {
        if (values.containsKey("--help")) {
            out.println(USAGE);
            return 0;
        }
        List<String> names = Suite.names(patterns.toArray(String[]::new));
        if (values.containsKey("--list")) {
            names.forEach(out::println);
            return 0;
        }
        String address = values.get("--serve");
        if (address != null) {
            serve(address);
            return 0;
        }
        long seed = number("--seed", Long::parseLong, System.currentTimeMillis());
        count("--soak").ifPresent(faults -> runs.add(suite -> suite.soak(faults, seed)));
        atFirstUse.forEach(kind -> runs.add(suite -> suite.shortageAtFirstUse(kind, seed)));
        shortages.forEach((kind, times) -> runs.add(suite -> suite.shortageSoak(kind, times, seed)));
        count("--flatness").ifPresent(transfers -> runs.add(suite -> suite.flatness(transfers)));
        count("--release-times").ifPresent(rounds -> runs.add(suite -> suite.releaseTimes(rounds)));
        if (runs.isEmpty() || !patterns.isEmpty()) {
            names.forEach(name -> runs.add(suite -> suite.run(name)));
        }
        return runAll(subject(), count("--repeat").orElse(1));
    }

    private int runAll(Subject subject, int repeats) {
        Map<CaseResult.Status, Integer> counts = new TreeMap<>();
        try (Suite suite = new Suite(subject)) {
            for (int repeat = 0; repeat < repeats; repeat++) {
                for (Function<Suite, CaseResult> run : runs) {
                    CaseResult result = run.apply(suite);
                    out.println(result);
                    if (result.status() == CaseResult.Status.NOT_RUN_HARDWARE) {
                        return 3;
                    }
                    counts.merge(result.status(), 1, Integer::sum);
                }
            }
        }
        out.println(subject + ": " + counts);
        return counts.containsKey(CaseResult.Status.FAIL) ? 1 : 0;
    }

    private void serve(String address) throws IOException {
        try (PeerHost host = new PeerHost(side("--destination"), secret());
                Bridge bridge = Bridge.start(
                        Settings.defaults().listen(address).secret(secret()).onRequest(host))) {
            out.println("listening on " + bridge.address().orElseThrow());
            new CompletableFuture<Void>().join();
        }
    }

    private Subject subject() {
        Subject subject = Subject.of(values.getOrDefault("--path", "tcp"))
                .source(side("--source"))
                .destination(side("--destination"))
                .expectPath(values.getOrDefault("--expect-path", ""))
                .sizeScale(number("--size-scale", Double::parseDouble, 1.0))
                .patience(number("--patience", Double::parseDouble, 1.0));
        String peer = values.get("--peer");
        if (!shortages.isEmpty() || !atFirstUse.isEmpty() || values.containsKey("--collector")) {
            if (peer != null) {
                throw new IllegalArgumentException(
                        "--run-short, --first-use and --collector set the workers' JVM flags, so leave out --peer");
            }
            subject = choice("--collector", values.getOrDefault("--collector", "serial"), Collector.values())
                    .applyTo(subject);
        }
        subject = peer == null ? subject : subject.peer(peer, secret());
        return values.containsKey("--reversed") ? subject.reversed() : subject;
    }

    private Side side(String name) {
        String device = values.getOrDefault(name, "host");
        if (!device.matches("[a-z-]+(:\\d{1,4})?")) {
            throw new IllegalArgumentException(name + " takes a device such as host or cuda:0, not " + device);
        }
        String[] parts = device.split(":", 2);
        Side side = Side.gpu(parts[0], parts.length == 1 ? 0 : Integer.parseInt(parts[1]));
        for (Map.Entry<String, String> option : options.entrySet()) {
            side = side.option(option.getKey(), option.getValue());
        }
        return side;
    }

    private static <T> T choice(String option, String name, T[] choices) {
        return Arrays.stream(choices)
                .filter(choice -> choice.toString().equalsIgnoreCase(name))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(
                        option + " takes one of " + Arrays.toString(choices) + ", not " + name));
    }

    private Optional<Integer> count(String name) {
        int count = number(name, Integer::parseInt, 1);
        if (count < 1) {
            throw new IllegalArgumentException(name + " must be at least 1, not " + count);
        }
        return values.containsKey(name) ? Optional.of(count) : Optional.empty();
    }

    private <T> T number(String name, Function<String, T> parser, T otherwise) {
        String text = values.get(name);
        try {
            return text == null ? otherwise : parser.apply(text);
        } catch (NumberFormatException e) {
            throw new IllegalArgumentException(name + " takes a number, not " + text, e);
        }
    }

    private static String secret() {
        String secret = System.getenv("KVBRIDGE_SECRET");
        if (secret == null || secret.isEmpty()) {
            throw new IllegalArgumentException("--peer and --serve need a shared secret in KVBRIDGE_SECRET");
        }
        return secret;
    }
}
