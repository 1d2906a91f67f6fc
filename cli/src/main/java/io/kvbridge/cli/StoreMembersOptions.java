package io.kvbridge.cli;

import io.kvbridge.cli.console.Failure;
import io.kvbridge.store.Members;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Option;

/** The options that say which nodes a store has. */
final class StoreMembersOptions {
    @Option(
            names = "--nodes",
            paramLabel = "ADDRESS",
            split = ",",
            description = "The store's nodes. ADDRESS=WEIGHT gives one a larger or smaller share than 1.")
    private List<String> nodes = new ArrayList<>();

    /** The members that the options name, if they name any. The caller closes them. */
    Optional<Members> open() {
        try {
            return nodes.isEmpty() ? Optional.empty() : Optional.of(Members.of(nodes.toArray(String[]::new)));
        } catch (IllegalArgumentException e) {
            throw Failure.usage("--nodes: " + e.getMessage());
        }
    }
}
