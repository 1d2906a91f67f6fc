package io.kvbridge.cli;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Properties;
import picocli.CommandLine.IVersionProvider;

/** Which sources this command was built from. */
final class Build implements IVersionProvider {
    /** The full hash, or {@code unknown} for a build from a source archive. */
    static String commit() {
        return stamp().getProperty("commit");
    }

    /** Whether the tree had uncommitted changes. */
    static boolean modified() {
        return Boolean.parseBoolean(stamp().getProperty("modified"));
    }

    @Override
    public String[] getVersion() {
        Properties stamp = stamp();
        String changes = modified() ? ", modified" : "";
        return new String[] {"kvbridge " + stamp.getProperty("version") + " (commit " + commit() + changes + ")"};
    }

    private static Properties stamp() {
        try (InputStream in = Build.class.getResourceAsStream("build.properties")) {
            Properties stamp = new Properties();
            stamp.load(in);
            return stamp;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
