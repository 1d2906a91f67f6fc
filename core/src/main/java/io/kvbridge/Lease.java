package io.kvbridge;

import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/**
 * A hold on an ordered list of a pool's blocks. Holds are counted, so several leases may share a block. Close every
 * lease: nothing else gives its blocks back before the pool retires.
 */
public interface Lease extends AutoCloseable {
    /** The pool that the blocks lie in. */
    Pool pool();

    /** The pool's ids of the blocks, in order, as a fresh array. */
    int[] blocks();

    /** Every byte of every plane of the blocks. An operation can start on it only while the lease is open. */
    View view();

    /**
     * Declares that the engine itself writes to a view of this lease until the result is closed, so that no transfer
     * overlaps it. A gated access to the same lease may overlap it, and then waits for it as well as for its gate.
     * Always close the result: until then it holds the blocks, and a pool that retires quarantines them.
     *
     * @throws ConflictException if the view overlaps any other unsettled access
     */
    Writing writing(View view);

    /**
     * Completes once the lease is closed and all its operations have settled. Only then may the blocks be reused.
     * Retiring the pool, or closing the bridge, closes the lease too.
     */
    CompletionStage<@Nullable Void> released();

    /** Gives up the caller's hold, and returns at once. Operations in flight go on, and keep the blocks held. */
    @Override
    void close();

    /** A write that the engine has declared. */
    interface Writing extends AutoCloseable {
        /** Says that the write is over. */
        @Override
        void close();
    }
}
