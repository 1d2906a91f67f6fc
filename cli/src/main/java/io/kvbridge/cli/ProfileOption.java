package io.kvbridge.cli;

import io.kvbridge.cli.console.Failure;
import io.kvbridge.hwprofiles.profile.BadInputException;
import io.kvbridge.hwprofiles.profile.Profile;
import io.kvbridge.hwprofiles.profile.ProfileReader;
import io.kvbridge.hwprofiles.worker.Cases;
import java.util.Iterator;
import picocli.CommandLine.Option;

/** The {@code --profile} of the commands that run and check a qualification. */
final class ProfileOption {
    @Option(
            names = "--profile",
            required = true,
            paramLabel = "NAME|FILE",
            completionCandidates = BuiltIn.class,
            description = "${COMPLETION-CANDIDATES}, or a JSON file of your own.")
    private String profile = "";

    Profile read() {
        try {
            return new ProfileReader(new Cases()).read(profile);
        } catch (BadInputException e) {
            throw Failure.usage(String.valueOf(e.getMessage()));
        }
    }

    static final class BuiltIn implements Iterable<String> {
        @Override
        public Iterator<String> iterator() {
            return ProfileReader.BUILT_IN.iterator();
        }
    }
}
