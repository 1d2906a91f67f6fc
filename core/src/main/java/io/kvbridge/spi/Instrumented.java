package io.kvbridge.spi;

import io.kvbridge.Settings;
import java.util.function.UnaryOperator;

/** Lets the conformance suite stand between the core and a real path, to hold a copy at an exact byte. Every {@link Settings} is one. */
public interface Instrumented {
    /** Settings whose bridge passes each transport that it starts through this function, and uses the result. */
    Settings wrapTransports(UnaryOperator<Transport> wrap);
}
