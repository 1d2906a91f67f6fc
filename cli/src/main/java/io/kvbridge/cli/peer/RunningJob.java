package io.kvbridge.cli.peer;

import java.util.concurrent.CompletionStage;

/** The server's side of one client's job. The server makes one call at a time. */
public interface RunningJob {
    /** Does what the client asks, and returns what to send back. It never waits for the client. */
    Object answer(String verb, Body body);

    /** Fails whatever is in flight; the result completes once the memory is free. */
    CompletionStage<?> retire();

    /** A message's arguments. */
    interface Body {
        <T> T as(Class<T> type);
    }
}
