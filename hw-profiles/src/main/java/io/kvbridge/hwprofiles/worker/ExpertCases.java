package io.kvbridge.hwprofiles.worker;

import static io.kvbridge.hwprofiles.worker.Cases.require;

import io.kvbridge.experts.ExpertRank;
import io.kvbridge.experts.Precision;
import io.kvbridge.experts.Shape;
import io.kvbridge.experts.ToyLayer;
import io.kvbridge.hwprofiles.profile.Suite;
import io.kvbridge.hwprofiles.report.Ending;
import io.kvbridge.hwprofiles.report.Evidence;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;

/**
 * Expert dispatch and combine between one process for each of the suite's places, with two steps in flight. This
 * process works out every token by itself, and compares the bits.
 */
final class ExpertCases implements CaseRunner {
    static final List<String> NAMES =
            List.of("experts.bf16", "experts.fp8", "experts.frozen-rank", "experts.killed-rank");

    /** Enough for each rank to be the empty one, if there are four. */
    private static final int PAIRS_OF_STEPS = 8;

    private static final long SILENCE_MILLIS = 5000;

    private final Job job;
    private final Suite suite;
    private final List<TalkingChild> ranks = new ArrayList<>();
    private final List<String> addresses = new ArrayList<>();
    private final Set<String> paths = new HashSet<>();
    private long nextStep;
    private int compared;
    private int incomplete;

    ExpertCases(Job job) {
        this.job = job;
        suite = job.ownSuite();
    }

    @Override
    public void start() throws IOException {
        String secret = UUID.randomUUID().toString();
        for (int rank = 0; rank < shape().ranks(); rank++) {
            ranks.add(TalkingChild.start("rank " + rank, ExpertProcess.class, secret));
            ranks.get(rank)
                    .tell(new ExpertProcess.Setup(
                            suite,
                            rank,
                            (long) (SILENCE_MILLIS * job.patience()),
                            1000L * job.profile().caseSeconds()));
        }
        for (int rank = 0; rank < ranks.size(); rank++) {
            addresses.add(ranks.get(rank).hear(String.class));
        }
    }

    @Override
    public Event.Finished run(String name) throws IOException {
        boolean reusable = false;
        try {
            if (ranks.isEmpty()) {
                start();
            }
            compared = 0;
            incomplete = 0;
            switch (name) {
                case "experts.bf16" -> healthy(Precision.BF16, PAIRS_OF_STEPS);
                case "experts.fp8" -> healthy(Precision.FP8, PAIRS_OF_STEPS);
                default -> loseARank(name.equals("experts.frozen-rank"));
            }
            reusable = incomplete == 0;
            String detail = compared + " tokens equal one process's"
                    + (reusable ? "" : ", and " + incomplete + " were named as incomplete");
            return new Event.Finished(
                    name,
                    Ending.CHECKS_PASSED,
                    detail,
                    Evidence.of(paths, suite.sources(), suite.destinations(), Probe.isSimulated(suite)));
        } finally {
            if (!reusable) {
                close();
            }
        }
    }

    private void healthy(Precision precision, int pairs) throws IOException {
        for (int pair = 0; pair < pairs; pair++) {
            dispatch(everyRank(), precision);
            combine(everyRank(), precision, List.of());
        }
    }

    /**
     * The last rank is lost between dispatch and combine. The others finish those steps, and go on to two more.
     */
    private void loseARank(boolean freeze) throws IOException {
        healthy(Precision.FP8, 2);
        List<Integer> others = everyRank().subList(0, ranks.size() - 1);
        List<Integer> victim = List.of(others.size());
        dispatch(everyRank(), Precision.FP8);
        if (freeze) {
            ranks.getLast().jvm().freeze();
        } else {
            ranks.getLast().jvm().kill();
        }
        combine(others, Precision.FP8, victim);
        dispatch(others, Precision.FP8);
        if (freeze) {
            // It wakes while the others' blocks hold later steps, and must take none of those rows for its own.
            ranks.getLast().jvm().thaw();
            combine(victim, Precision.FP8, others);
        }
        combine(others, Precision.FP8, victim);
        require(incomplete > 0, "no token needed the lost rank, so the case showed nothing");
    }

    private void dispatch(List<Integer> who, Precision precision) throws IOException {
        order(who, List.of(nextStep, nextStep + 1), precision);
        nextStep += 2;
    }

    private void combine(List<Integer> who, Precision precision, List<Integer> lost) throws IOException {
        List<ExpertProcess.Answer> answers = order(who, List.of(), precision);
        for (int i = 0; i < who.size(); i++) {
            paths.addAll(answers.get(i).paths());
            require(answers.get(i).steps().size() == 2, "rank " + who.get(i) + " did not combine two steps");
            for (ExpertProcess.Step step : answers.get(i).steps()) {
                check(who.get(i), step, precision, lost);
            }
        }
    }

    private void check(int rank, ExpertProcess.Step step, Precision precision, List<Integer> lost) {
        String where = "in step " + step.step() + ", rank " + rank;
        require(
                step.lostRanks().equals(lost),
                where + " reported the lost ranks " + step.lostRanks() + ", not " + lost);
        ToyLayer layer = new ToyLayer(shape());
        ToyLayer.Batch batch = layer.batch(step.step(), rank);
        require(
                step.tokens().size() == batch.tokens().length,
                where + " gave " + step.tokens().size() + " tokens");
        for (int token = 0; token < step.tokens().size(); token++) {
            if (IntStream.of(batch.experts()[token])
                    .anyMatch(expert -> expert != ExpertRank.NO_EXPERT && lost.contains(shape().rankOf(expert)))) {
                require(
                        step.tokens().get(token).isEmpty(),
                        where + " gave a sum for token " + token + ", which lacks a lost expert");
                incomplete++;
            } else {
                require(
                        step.tokens()
                                .get(token)
                                .equals(ExpertProcess.bits(layer.inOneProcess(batch, token, precision))),
                        where + " differs from one process in token " + token);
                compared++;
            }
        }
    }

    private List<ExpertProcess.Answer> order(List<Integer> who, List<Long> dispatch, Precision precision)
            throws IOException {
        for (int rank : who) {
            ranks.get(rank).tell(new ExpertProcess.Order(addresses, dispatch, precision));
        }
        List<ExpertProcess.Answer> answers = new ArrayList<>();
        for (int rank : who) {
            answers.add(ranks.get(rank).hear(ExpertProcess.Answer.class));
        }
        return answers;
    }

    private Shape shape() {
        return ExpertProcess.shape(suite);
    }

    private List<Integer> everyRank() {
        return IntStream.range(0, ranks.size()).boxed().toList();
    }

    @Override
    public void close() {
        ranks.forEach(rank -> rank.jvm().kill());
        ranks.clear();
        addresses.clear();
    }
}
