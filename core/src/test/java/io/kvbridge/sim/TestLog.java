package io.kvbridge.sim;

import java.util.function.BiConsumer;
import org.slf4j.ILoggerFactory;
import org.slf4j.IMarkerFactory;
import org.slf4j.Marker;
import org.slf4j.event.Level;
import org.slf4j.helpers.BasicMarkerFactory;
import org.slf4j.helpers.LegacyAbstractLogger;
import org.slf4j.helpers.MessageFormatter;
import org.slf4j.helpers.NOPMDCAdapter;
import org.slf4j.spi.MDCAdapter;
import org.slf4j.spi.SLF4JServiceProvider;

/** The logger of these tests. It prints warnings and errors, unless the thread that logs them is listening. */
public final class TestLog implements SLF4JServiceProvider {
    private record Listener(boolean verbose, BiConsumer<String, Throwable> hear) {}

    private static final Listener PRINT = new Listener(false, (message, thrown) -> {
        System.err.println(message);
        if (thrown != null) {
            thrown.printStackTrace(System.err);
        }
    });

    private static final ThreadLocal<Listener> LISTENER = ThreadLocal.withInitial(() -> PRINT);

    /** Until it is closed. */
    public interface Capture extends AutoCloseable {
        @Override
        void close();
    }

    /** For {@code ServiceLoader}. */
    public TestLog() {}

    public static Capture capture(boolean verbose, BiConsumer<String, Throwable> hear) {
        LISTENER.set(new Listener(verbose, hear));
        return LISTENER::remove;
    }

    @Override
    public ILoggerFactory getLoggerFactory() {
        return _ -> new Forwarder();
    }

    @Override
    public IMarkerFactory getMarkerFactory() {
        return new BasicMarkerFactory();
    }

    @Override
    public MDCAdapter getMDCAdapter() {
        return new NOPMDCAdapter();
    }

    @Override
    public String getRequestedApiVersion() {
        return "2.0";
    }

    @Override
    public void initialize() {}

    private static final class Forwarder extends LegacyAbstractLogger {
        private static final long serialVersionUID = 1;

        @Override
        protected void handleNormalizedLoggingCall(
                Level level, Marker marker, String pattern, Object[] arguments, Throwable thrown) {
            LISTENER.get().hear.accept(MessageFormatter.basicArrayFormat(pattern, arguments), thrown);
        }

        @Override
        protected String getFullyQualifiedCallerName() {
            return null;
        }

        @Override
        public boolean isTraceEnabled() {
            return false;
        }

        @Override
        public boolean isDebugEnabled() {
            return LISTENER.get().verbose;
        }

        @Override
        public boolean isInfoEnabled() {
            return isDebugEnabled();
        }

        @Override
        public boolean isWarnEnabled() {
            return true;
        }

        @Override
        public boolean isErrorEnabled() {
            return true;
        }
    }
}
