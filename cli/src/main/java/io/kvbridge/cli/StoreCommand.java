package io.kvbridge.cli;

import picocli.CommandLine.Command;

@Command(
        name = "store",
        description = "Run, try and watch a prefix cache that engines share.",
        subcommands = {
            StoreServeCommand.class,
            StoreReplayCommand.class,
            StoreBenchCommand.class,
            StoreStatusCommand.class,
            StoreDrainCommand.class
        },
        footer = {"  kvbridge store replay", "  kvbridge store serve --memory 64GiB"})
final class StoreCommand {
    /** Where a node listens, and where clients look for one, unless told otherwise. */
    static final String DEFAULT_ADDRESS = "127.0.0.1:7410";

    private StoreCommand() {}
}
