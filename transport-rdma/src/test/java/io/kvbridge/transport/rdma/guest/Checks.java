package io.kvbridge.transport.rdma.guest;

import io.kvbridge.conformance.CaseResult;
import io.kvbridge.conformance.Side;
import io.kvbridge.conformance.Subject;
import io.kvbridge.conformance.Suite;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** What {@code scripts/rdma-checks} runs inside the guest. Its head lists the checks. */
final class Checks {
    private Checks() {}

    public static void main(String[] checks) throws IOException {
        Guest.check(Guest.isHere(), "this runs only inside scripts/rxe-vm");
        boolean held = true;
        Source source = null;
        for (String check : checks) {
            String[] words = check.split("=", 2);
            if (words[0].equals("conformance")) {
                held &= conforms(words.length == 1 ? new String[0] : words[1].split(",", -1));
                continue;
            }
            if (check.equals("pod")) {
                System.out.println("PASS pod: " + Pod.picksItsOwnAddress());
                continue;
            }
            source = source == null ? new Source() : source;
            long start = System.nanoTime();
            String seen = switch (words[0]) {
                case "faults" -> faults(source, Integer.parseInt(words[1]));
                case "failover" -> failover(source);
                case "bandwidth" -> Bandwidth.compare(source);
                default -> throw new IllegalArgumentException("there is no check " + check);
            };
            System.out.println("PASS " + words[0] + " ("
                    + Duration.ofNanos(System.nanoTime() - start).toSeconds() + " s): " + seen);
        }
        System.exit(held ? 0 : 1);
    }

    private static String faults(Source source, int count) throws IOException {
        try (LateWrites trials = new LateWrites(source)) {
            return trials.withoutTheFence(Math.max(3, count / 20)) + "; with it, " + trials.soak(count);
        }
    }

    private static String failover(Source source) throws IOException {
        try (Failover failover = new Failover(source)) {
            return failover.run();
        }
    }

    private static boolean conforms(String[] patterns) {
        Subject subject = Subject.of("rdma")
                .source(Side.host().option("rdma.devices", Guest.SOURCE_DEVICES))
                .destination(Side.host().option("rdma.devices", Guest.READER_DEVICES))
                .jvmFlags(Guest.JVM_FLAGS.toArray(String[]::new))
                .option("spin-micros", "0")
                .option("rdma.spin-micros", "0")
                .option("rdma.queue-pairs", "2")
                .sizeScale(1.0 / 16)
                .patience(4);
        Map<CaseResult.Status, Integer> counts = new TreeMap<>();
        try (Suite suite = new Suite(subject)) {
            for (String name : Suite.names(patterns)) {
                CaseResult result = suite.run(name);
                System.out.println(result);
                counts.merge(result.status(), 1, Integer::sum);
            }
        }
        System.out.println("conformance: " + counts);
        return counts.keySet().equals(Set.of(CaseResult.Status.PASS));
    }
}
