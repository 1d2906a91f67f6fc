package io.kvbridge.cli.handoff;

import io.kvbridge.Outcome;
import io.kvbridge.cli.memory.Placement;
import io.kvbridge.cli.peer.Peer;
import io.kvbridge.cli.peer.PeerConnection;
import java.time.Duration;
import java.util.Map;

/** Prefill and decode, one in this process and one in the peer, taken through a chunk's steps together. */
final class Sides {
    private final PeerConnection link;
    private final HandoffJob peerJob;
    private final Side local;
    private Tally tally = Tally.CLEAN;

    Sides(PeerConnection link, CachePlan plan, Placement peerPlacement) {
        this.link = link;
        peerJob = plan.job().on(peerPlacement);
        Peer.PendingReply<Boolean> started = link.peer().start(HandoffJob.KIND, peerJob);
        local = new Side(link.node(), plan, plan.job().writes());
        started.await();
    }

    Side local() {
        return local;
    }

    boolean decodesHere() {
        return !peerJob.writes();
    }

    void stage(Chunk chunk) {
        Peer.PendingReply<Boolean> staged = link.peer().begin(HandoffService.STAGE, chunk, Boolean.class);
        local.stage(chunk);
        staged.await();
    }

    /** Has the peer grant the staged chunk. */
    Map<Integer, String> grant(Duration timeout) {
        return link.peer()
                .callWithinTimeout(HandoffService.GRANT, timeout.toNanos(), HandoffService.Tickets.class)
                .byRank();
    }

    Landed landed() {
        return decodesHere()
                ? local.landed()
                : link.peer().callWithinTimeout(HandoffService.LANDED, true, Landed.class);
    }

    /** Concludes both sides at once, after this side's operation has settled. */
    Ending conclude(Outcome here) {
        Peer.PendingReply<Ending> there = beginToConcludePeer(here.succeeded());
        Ending mine = concludeHere();
        return together(mine, counted(there.await()));
    }

    Ending concludeHere() {
        return counted(local.conclude(Duration.ZERO));
    }

    /** Concludes the peer, after {@link #concludeHere}. */
    Ending concludePeer(Ending mine) {
        return together(mine, counted(beginToConcludePeer(mine.succeeded()).await()));
    }

    private Peer.PendingReply<Ending> beginToConcludePeer(boolean succeededHere) {
        return link.peer().begin(HandoffService.CONCLUDE, succeededHere, Ending.class);
    }

    /** The destination's outcome counts; but if both failed, this side's reason is the cause and not its echo. */
    private Ending together(Ending mine, Ending theirs) {
        Ending destination = decodesHere() ? mine : theirs;
        Ending telling = destination.succeeded() || mine.succeeded() ? destination : mine;
        return new Ending(telling.reason(), telling.detail(), mine.path(), destination.landed(), Tally.CLEAN);
    }

    private Ending counted(Ending ending) {
        tally = tally.plus(ending.tally());
        return ending;
    }

    /** Starts a fresh second process in place of one that was killed. */
    void replacePeer() {
        link.restart();
        link.peer().start(HandoffJob.KIND, peerJob).await();
    }

    void auditPeer() {
        Tally theirs = link.peer().call(HandoffService.AUDIT, true, Tally.class);
        tally = tally.plus(theirs);
    }

    void auditHere() {
        tally = tally.plus(local.audit());
    }

    Tally tally() {
        return tally;
    }
}
