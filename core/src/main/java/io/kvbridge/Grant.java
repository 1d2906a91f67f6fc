package io.kvbridge;

import java.util.List;
import java.util.concurrent.CompletionStage;

/**
 * A revocable, expiring right to read or to fill some views, whose blocks it holds until it has settled.
 * {@link #cancel} revokes it.
 */
public interface Grant extends Operation {
    /** What the other side needs to use this grant. It is ready at once, and stale once the grant has its verdict. */
    Ticket ticket();

    /**
     * The notes of the transfers that succeeded, the latest 1,024 at most. It completes once the grant has settled and
     * every transfer that it admitted has ended.
     */
    CompletionStage<List<String>> notes();
}
