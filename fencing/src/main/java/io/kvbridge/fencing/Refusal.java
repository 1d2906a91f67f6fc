package io.kvbridge.fencing;

/** The ledger's "no": granting it could let two parties touch the same bytes. Nothing has changed. */
public final class Refusal extends Exception {
    private static final long serialVersionUID = 1;

    Refusal(String message) {
        super(message, null, false, false);
    }
}
