package io.kvbridge;

import java.util.Optional;

/** A message on its way to another bridge's handler. If it fails, the handler may or may not have run. */
public interface Request extends Operation {
    /** The handler's answer, once the request has succeeded. */
    Optional<String> reply();

    /** A copy of the answer's bytes, once the request has succeeded. */
    Optional<byte[]> replyBytes();
}
