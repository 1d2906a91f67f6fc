package io.kvbridge.internal.op;

import io.kvbridge.internal.value.Result;

/** Who an access in a ledger belongs to: an operation, or the engine that has declared a write. */
public interface Accessor {
    /** The pool is retiring, so the access should end. */
    void fail(Result cause);

    /** What it is and what it waits for, for a dump. */
    String status();
}
