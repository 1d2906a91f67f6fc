package io.kvbridge.cli;

import io.kvbridge.Availability;
import io.kvbridge.Settings;
import io.kvbridge.cli.console.Failure;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import picocli.CommandLine.Option;

/** The library's tuning options, as the command takes them. */
final class TuningOptions {
    @Option(
            names = "--option",
            paramLabel = "NAME=VALUE",
            description = "A tuning option of docs/settings.md. Repeat it for more.")
    private Map<String, String> options = new LinkedHashMap<>();

    /** Tries the paths that the settings allow. */
    static List<Availability> tryPaths(Settings settings) {
        try {
            return Availability.ofPaths(settings);
        } catch (IllegalArgumentException e) {
            throw Failure.usage("--option: " + e.getMessage());
        }
    }

    Settings settings() {
        Settings settings = Settings.defaults();
        try {
            for (Map.Entry<String, String> option : options.entrySet()) {
                settings = settings.option(option.getKey(), option.getValue());
            }
        } catch (IllegalArgumentException e) {
            throw Failure.usage("--option: " + e.getMessage());
        }
        return settings;
    }

    /** The same options, as arguments for a second process. */
    Stream<String> arguments() {
        return options.entrySet().stream().map(option -> "--option=" + option.getKey() + "=" + option.getValue());
    }
}
