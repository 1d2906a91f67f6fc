package io.kvbridge.kv;

import io.kvbridge.Reason;

/** Ends a step of the rendezvous with a reason. It becomes a reply or an outcome, and never reaches a caller. */
final class Refusal extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final String reason;

    Refusal(Reason reason, String detail) {
        this(reason.name(), detail);
    }

    Refusal(String reason, String detail) {
        super(detail, null, false, false);
        this.reason = reason;
    }

    Reason reason() {
        return Reason.named(reason).filter(known -> known != Reason.NONE).orElse(Reason.REFUSED);
    }
}
