package io.kvbridge.cli;

import io.kvbridge.hwprofiles.profile.Profile;
import io.kvbridge.hwprofiles.profile.ProfileReader;
import io.kvbridge.hwprofiles.worker.Cases;
import java.util.Iterator;
import java.util.Optional;
import picocli.CommandLine.Option;

/** The {@code --profile} of the commands that run and check a qualification. */
final class ProfileOption {
    static final String FOR_TWO_NODES = "network, b200-rdma and b60-rdma are for that";

    @Option(
            names = "--profile",
            required = true,
            paramLabel = "NAME|FILE",
            completionCandidates = BuiltIn.class,
            description = "${COMPLETION-CANDIDATES}, or a JSON file of your own.")
    private String profile = "";

    Profile read() {
        return new ProfileReader(new Cases()).read(profile);
    }

    Optional<String> name() {
        return ProfileReader.nameOf(profile);
    }

    static final class BuiltIn implements Iterable<String> {
        @Override
        public Iterator<String> iterator() {
            return ProfileReader.BUILT_IN.iterator();
        }
    }
}
