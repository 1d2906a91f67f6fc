package io.kvbridge;

import java.util.List;
import java.util.concurrent.CompletionStage;

/** A revocable, expiring right to read or to fill some views. {@link #cancel} revokes it. */
public interface Grant extends Operation {
    Ticket ticket();

    /**
     * The notes of the transfers that succeeded, the latest 1,024 at most. It completes once the grant has settled and
     * every transfer that it admitted has ended.
     */
    CompletionStage<List<String>> notes();
}
