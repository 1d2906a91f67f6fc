package io.kvbridge.cli;

import io.kvbridge.cli.console.Failure;
import io.kvbridge.hwprofiles.report.ReportFolder;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Path;
import java.util.List;

/**
 * A command that leaves a verdict in a folder. If it stops on bad input, no earlier verdict may be left there.
 */
interface WritesVerdict {
    /** Removes the earlier verdict from the folder that {@code --out} names, if it names one. */
    void clearNamedFolder();

    /** Removes the files that exist. */
    static void remove(Path folder, List<String> names) {
        try {
            ReportFolder.remove(folder, names);
        } catch (IOException e) {
            throw cannotWrite(folder, e);
        }
    }

    static Failure cannotWrite(Path folder, IOException e) {
        String cause = e instanceof AccessDeniedException ? ": permission denied" : "";
        return Failure.usage("cannot write the reports to " + folder + ": " + e.getMessage() + cause);
    }
}
