package io.kvbridge.cli;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.encoder.PatternLayoutEncoder;
import ch.qos.logback.classic.spi.Configurator;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.ConsoleAppender;
import ch.qos.logback.core.spi.ContextAwareBase;
import java.util.List;
import org.slf4j.LoggerFactory;

/** Sends logs to standard error. It is code, not XML, because parsing XML would slow the start of every command. */
public final class Logging extends ContextAwareBase implements Configurator {
    /** For Logback's service loader. */
    public Logging() {}

    @Override
    public ExecutionStatus configure(LoggerContext context) {
        if (System.getProperty("logback.configurationFile") != null) {
            return ExecutionStatus.INVOKE_NEXT_IF_ANY;
        }
        PatternLayoutEncoder encoder = new PatternLayoutEncoder();
        encoder.setContext(context);
        encoder.setPattern("%d{HH:mm:ss.SSS} %-5level %logger{0}: %msg%n");
        encoder.start();
        ConsoleAppender<ILoggingEvent> console = new ConsoleAppender<>();
        console.setContext(context);
        console.setTarget("System.err");
        console.setEncoder(encoder);
        console.start();
        Logger root = context.getLogger(Logger.ROOT_LOGGER_NAME);
        // A command that fails says why in one line, which the library's warnings would only repeat.
        root.setLevel(Level.ERROR);
        root.addAppender(console);
        // Trouble with these fails no command. It only costs hits, and nothing else would say why.
        for (String part : List.of("etcd", "s3", "internal.disk", "internal.members")) {
            context.getLogger("io.kvbridge.store." + part).setLevel(Level.WARN);
        }
        return ExecutionStatus.DO_NOT_INVOKE_NEXT_IF_ANY;
    }

    static void showEverything() {
        root().setLevel(Level.DEBUG);
    }

    /** For a server, whose log is all that its operator sees. */
    static void showEvents() {
        if (!root().isInfoEnabled()) {
            root().setLevel(Level.INFO);
        }
    }

    private static Logger root() {
        return (Logger) LoggerFactory.getLogger(Logger.ROOT_LOGGER_NAME);
    }
}
