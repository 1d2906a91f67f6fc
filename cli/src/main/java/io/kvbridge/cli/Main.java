package io.kvbridge.cli;

import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.console.Output;
import java.io.PrintWriter;
import java.util.List;
import java.util.Objects;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** The {@code kvbridge} command: it picks a subcommand, and turns whatever goes wrong into one line and an exit code. */
@Command(
        name = "kvbridge",
        description = "Moves LLM KV-cache blocks between processes, with no late write and no false success.",
        scope = ScopeType.INHERIT,
        mixinStandardHelpOptions = true,
        versionProvider = Build.class,
        sortOptions = false,
        abbreviateSynopsis = true,
        usageHelpAutoWidth = true,
        subcommands = {
            HandoffCommand.class,
            BenchCommand.class,
            ServeCommand.class,
            StoreCommand.class,
            PlanCommand.class,
            DoctorCommand.class,
            QualifyCommand.class,
            QualifyPeerCommand.class,
            QualifyFleetCommand.class,
            CheckReportCommand.class,
            CheckFleetCommand.class,
            CommandLine.HelpCommand.class
        },
        footerHeading = "%nExamples:%n",
        footer = {
            "  kvbridge handoff              hand a built-in workload to a second process",
            "  kvbridge store replay        run a prefix store, and see how often it hits",
            "  kvbridge doctor                 see which transports and devices work here",
            "  kvbridge bench --help         the options and examples of one command"
        },
        exitCodeListHeading = "%nExit codes:%n",
        exitCodeList = {
            "0:Done, and everything checked held",
            "1:It ran and failed",
            "2:Bad usage or bad input",
            "3:The path, device or profile asked for is not here"
        })
public final class Main {
    private static final Logger LOG = LoggerFactory.getLogger(Main.class);

    private Main() {}

    public static void main(String[] arguments) {
        System.exit(run(
                new PrintWriter(System.out, true, System.out.charset()),
                new PrintWriter(System.err, true, System.err.charset()),
                arguments));
    }

    static int run(PrintWriter out, PrintWriter err, String... arguments) {
        CommandLine line = new CommandLine(new Main())
                .setOut(out)
                .setErr(err)
                .setExpandAtFiles(false)
                .setOverwrittenOptionsAllowed(true)
                .setCaseInsensitiveEnumValuesAllowed(true);
        Failure failure;
        try {
            return execute(line, arguments);
        } catch (ParameterException e) {
            failure = misuse(e);
            clearVerdict(e.getCommandLine(), arguments);
        } catch (CommandLine.ExecutionException e) {
            Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
            LOG.debug("The command failed", cause);
            failure = Failure.of(cause);
        }
        // Look for --json in the raw arguments, since parsing may have stopped before it.
        Output.printFailure(out, err, failure, List.of(arguments).contains("--json"));
        return failure.exitCode();
    }

    private static int execute(CommandLine line, String[] arguments) {
        CommandLine.ParseResult parsed = line.parseArgs(arguments);
        CommandLine last = parsed.asCommandLineList().getLast();
        boolean wantsHelp = parsed.asCommandLineList().stream()
                .anyMatch(c -> c.isUsageHelpRequested() || c.isVersionHelpRequested());
        if (!last.getSubcommands().isEmpty() && !wantsHelp) {
            throw new ParameterException(
                    last,
                    "name a command: " + String.join(", ", last.getSubcommands().keySet()));
        }
        if (parsed.asCommandLineList().stream().anyMatch(c -> c.getParseResult().hasMatchedOption("--verbose"))) {
            Logging.showEverything();
        }
        return line.getExecutionStrategy().execute(parsed);
    }

    /** Parsing may have stopped before {@code --out}, so this parses again, past the errors. */
    private static void clearVerdict(CommandLine failed, String[] arguments) {
        if (failed.getCommand() instanceof WritesVerdict command) {
            failed.getCommandSpec().parser().collectErrors(true);
            failed.getParent().parseArgs(arguments);
            try {
                command.clearNamedFolder();
            } catch (Failure e) {
                failed.getErr().println(e.line());
            }
        }
    }

    private static Failure misuse(ParameterException e) {
        String hint = "see '" + e.getCommandLine().getCommandSpec().qualifiedName() + " --help'";
        if (e instanceof UnmatchedArgumentException unmatched
                && !unmatched.getSuggestions().isEmpty()) {
            hint = "did you mean " + unmatched.getSuggestions().getFirst() + "?";
        }
        return Failure.usage(e.getMessage() + " (" + hint + ")");
    }
}
