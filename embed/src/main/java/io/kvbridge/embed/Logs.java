package io.kvbridge.embed;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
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

/** An SLF4J provider that gives log records to the host as events. Until the host asks, warnings go to standard error. */
public final class Logs implements SLF4JServiceProvider {
    /** A host that stops collecting must not fill the heap. */
    static final int MOST_WAITING = 10_000;

    private record Sink(EventQueue queue, long tag, long lowestLevel) {}

    private static final AtomicLong DROPPED = new AtomicLong();
    private static volatile @Nullable Sink sink;

    /** For SLF4J. */
    public Logs() {}

    /** It is named by a property and not as a service, so that it takes no logs from a Java program that has this jar. */
    static void install() {
        System.getProperties().putIfAbsent("slf4j.provider", Logs.class.getName());
        System.getProperties().putIfAbsent("slf4j.internal.verbosity", "WARN");
    }

    static void sendTo(EventQueue queue, long tag, long lowestLevel) {
        sink = new Sink(queue, tag, lowestLevel);
    }

    private static boolean enabled(Level level) {
        Sink current = sink;
        return level.toInt() >= (current == null ? Level.WARN.toInt() : current.lowestLevel());
    }

    private static void publish(Level level, String logger, String message) {
        Sink current = sink;
        if (current == null) {
            System.err.println(level + " " + logger + ": " + message);
        } else if (current.queue().size() >= MOST_WAITING) {
            DROPPED.incrementAndGet();
        } else {
            Map<String, Object> entry = Map.of(
                    "level", level.toInt(), "logger", logger, "message", message, "dropped", DROPPED.getAndSet(0));
            current.queue().add(current.tag(), Handles.addJson(entry));
        }
    }

    @Override
    public ILoggerFactory getLoggerFactory() {
        return HostLogger::new;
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
        return "2.0.99";
    }

    @Override
    public void initialize() {}

    private static final class HostLogger extends LegacyAbstractLogger {
        private static final long serialVersionUID = 1;

        HostLogger(String name) {
            this.name = name;
        }

        @Override
        public boolean isTraceEnabled() {
            return enabled(Level.TRACE);
        }

        @Override
        public boolean isDebugEnabled() {
            return enabled(Level.DEBUG);
        }

        @Override
        public boolean isInfoEnabled() {
            return enabled(Level.INFO);
        }

        @Override
        public boolean isWarnEnabled() {
            return enabled(Level.WARN);
        }

        @Override
        public boolean isErrorEnabled() {
            return enabled(Level.ERROR);
        }

        @Override
        protected @Nullable String getFullyQualifiedCallerName() {
            return null;
        }

        @Override
        protected void handleNormalizedLoggingCall(
                Level level,
                @Nullable Marker marker,
                String pattern,
                Object @Nullable [] arguments,
                @Nullable Throwable cause) {
            StringWriter message = new StringWriter().append(MessageFormatter.basicArrayFormat(pattern, arguments));
            if (cause != null) {
                cause.printStackTrace(new PrintWriter(message.append('\n')));
            }
            publish(level, name, message.toString().stripTrailing());
        }
    }
}
