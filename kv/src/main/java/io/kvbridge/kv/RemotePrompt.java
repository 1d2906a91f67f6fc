package io.kvbridge.kv;

import io.kvbridge.Operation;
import io.kvbridge.Reason;
import io.kvbridge.kv.PromptMessages.Question;
import java.time.Duration;
import java.util.List;

/** A prompt that a prefill engine has parked, as one decode rank sees it. It is only a name, and holds nothing. */
public final class RemotePrompt {
    private static final Duration MESSAGE_TIMEOUT = Duration.ofSeconds(30);

    final PromptClient client;
    final List<String> addresses;
    final PromptKey key;

    RemotePrompt(PromptClient client, List<String> addresses, PromptKey key) {
        this.client = client;
        this.addresses = addresses;
        this.key = key;
    }

    /**
     * Starts to load what the slots lack, chunk by chunk as prefill offers it. The slots may close at once. They may
     * have fewer tokens than the parked prompt, as long as prefill still has all that they need: recurrent state and a
     * full window fit only one length.
     *
     * <p>Once every decode rank has succeeded, prefill lets go. After a failure or a cancel the prompt stays parked, so
     * fetch again or {@link #decline}. An unknown or ended key fails with {@link Reason#STALE_TICKET}, and one for other
     * tokens with {@link Reason#REFUSED}. What cannot be converted fails with {@link Reason#LAYOUT_MISMATCH} before a
     * byte moves, and is declined. If a block is still being loaded or written, it fails with {@link Reason#CONFLICT}.
     *
     * @param timeout for the whole fetch, including any wait for prefill
     */
    public Arrival fetch(Slots slots, Duration timeout) {
        return Fetch.start(this, slots, timeout, false);
    }

    /** As {@link #fetch}, but the prompt stays parked after a success too, for a decode that may be preempted. */
    public Arrival fetchAndKeep(Slots slots, Duration timeout) {
        return Fetch.start(this, slots, timeout, true);
    }

    /** Restarts the prompt's timeout on every prefill rank, for a request that waits in decode's queue. */
    public Operation renew() {
        return tell(new PromptMessages.Renew(key));
    }

    /**
     * Tells prefill to let go at once. One rank speaks for all, so it also fails the others' fetches. The key's name is
     * enough, whatever its hash, since an engine may reject a request before it knows the tokens.
     */
    public Operation decline() {
        return tell(new PromptMessages.Decline(key, Reason.PEER_CANCELLED, "decode declined the prompt"));
    }

    Operation tell(Question question) {
        Conversation conversation = new Conversation(client, addresses, MESSAGE_TIMEOUT);
        var _ = conversation.step(() -> conversation.tellAll(question));
        return conversation;
    }

    @Override
    public String toString() {
        return key + " at " + addresses;
    }
}
