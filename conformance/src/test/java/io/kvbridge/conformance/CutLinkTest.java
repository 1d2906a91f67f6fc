package io.kvbridge.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.kvbridge.Reason;
import java.util.Set;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A link that drops every packet in mid-copy, and later heals, so that TCP delivers what it was holding. */
class CutLinkTest {
    private static Namespaces link;
    private static Suite suite;

    @BeforeAll
    static void connect() {
        assumeTrue(Namespaces.possible(), "this needs root, iproute2 and nftables");
        link = new Namespaces();
        suite = new Suite(Subject.of("tcp").source(link.side(Role.SOURCE)).destination(link.side(Role.DESTINATION)));
    }

    @AfterAll
    static void disconnect() {
        try (Namespaces _ = link;
                Suite _ = suite) {
            link = null;
        }
    }

    private static void cutInMidCopy(Mode mode, Consumer<CaseRun> settings, Consumer<Handoff> whileCut) {
        Case steps = new Case("cut-link", run -> {
            settings.accept(run);
            Handoff handoff = new Handoff(run, mode);
            handoff.startAndHold();
            link.cut(0);
            try {
                run.resumeAll();
                whileCut.accept(handoff);
            } finally {
                link.heal();
            }
            run.verifyPath(mode);
        });
        assertEquals(Set.of("tcp"), suite.run(steps).check().paths());
    }

    @ParameterizedTest
    @EnumSource
    void eachSideGetsItsBlocksBackAloneAndTheHealedLinkWritesNothing(Mode mode) {
        cutInMidCopy(mode, _ -> {}, handoff -> {
            for (Role role : Role.values()) {
                handoff.operation(role).cancel();
                handoff.end(role, Reason.CANCELLED);
            }
        });
    }

    @ParameterizedTest
    @EnumSource
    void bothSidesNoticeTheSilenceWithNoDeadline(Mode mode) {
        cutInMidCopy(mode, run -> run.options.put("peer-timeout-millis", "4000"), handoff -> {
            for (Role role : Role.values()) {
                handoff.end(role, Reason.PEER_LOST);
            }
        });
    }

    @ParameterizedTest
    @EnumSource
    void aCopySurvivesALinkThatHealsInTime(Mode mode) {
        cutInMidCopy(mode, _ -> {}, handoff -> {
            handoff.to.checkHeld("the rest of the copy cannot have arrived");
            link.heal();
            handoff.succeed();
        });
    }
}
