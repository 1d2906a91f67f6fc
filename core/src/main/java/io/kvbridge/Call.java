package io.kvbridge;

import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** One request, as its {@link Service} sees it. */
public interface Call {
    /** The request's bytes. The array belongs to the handler. */
    byte[] message();

    /** The {@code HOST:PORT} that the request came from. It is the same for all requests over one link. */
    String caller();

    /**
     * Completes if the caller stops waiting before the reply is ready: it cancelled, timed out, or lost its link.
     * The handler should still complete its stage, because the call counts against the caller's limits until then.
     */
    CompletionStage<@Nullable Void> abandoned();
}
