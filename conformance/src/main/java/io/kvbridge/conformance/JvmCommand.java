package io.kvbridge.conformance;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The command line of another JVM that runs the same code as this one. */
public final class JvmCommand {
    private final Class<?> main;
    private final List<String> prefix = new ArrayList<>();
    private final List<String> flags = new ArrayList<>();
    private final List<String> arguments = new ArrayList<>();
    private final Map<String, String> environment = new HashMap<>();

    private JvmCommand(Class<?> main) {
        this.main = main;
    }

    /** Runs this class, with this JVM's class path, module path, native access and {@code kvbridge.*} properties. */
    public static JvmCommand of(Class<?> main) {
        return new JvmCommand(main);
    }

    /** Adds words before {@code java}, such as {@code ip netns exec NAME}. They must exec it, so that its pid stays. */
    public JvmCommand prefix(List<String> words) {
        prefix.addAll(words);
        return this;
    }

    /** Adds JVM flags, which come after the inherited ones. */
    public JvmCommand flags(List<String> more) {
        flags.addAll(more);
        return this;
    }

    /** Adds arguments of the main class. Any user of the machine can read them: secrets go in the environment. */
    public JvmCommand arguments(List<String> more) {
        arguments.addAll(more);
        return this;
    }

    /** Adds to the environment that the child inherits. */
    public JvmCommand environment(Map<String, String> more) {
        environment.putAll(more);
        return this;
    }

    /** For {@link ChildJvm#start}. Standard input and output are pipes, and standard error is this process's. */
    public ProcessBuilder builder() {
        List<String> words = new ArrayList<>(prefix);
        words.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        // A killed JVM would leave its counters' file behind. Its warnings must not mix with its output.
        words.addAll(List.of("-XX:-UsePerfData", "-Xlog:disable", "-Xlog:all=warning:stderr"));
        words.addAll(nativeAccess());
        for (String name : System.getProperties().stringPropertyNames()) {
            if (name.startsWith("kvbridge.")) {
                words.add("-D" + name + "=" + System.getProperty(name));
            }
        }
        addPath(words, "--class-path", "java.class.path");
        addPath(words, "--module-path", "jdk.module.path");
        words.addAll(flags);
        if (main.getModule().isNamed()) {
            words.addAll(List.of("--module", main.getModule().getName() + "/" + main.getName()));
        } else {
            words.add(main.getName());
        }
        words.addAll(arguments);
        ProcessBuilder builder = new ProcessBuilder(words).redirectError(ProcessBuilder.Redirect.INHERIT);
        builder.environment().putAll(environment);
        return builder;
    }

    private static List<String> nativeAccess() {
        List<String> allowed = ModuleLayer.boot().modules().stream()
                .filter(module -> module.getName().startsWith("io.kvbridge") && module.isNativeAccessEnabled())
                .map(Module::getName)
                .collect(Collectors.toCollection(ArrayList::new));
        if (ClassLoader.getSystemClassLoader().getUnnamedModule().isNativeAccessEnabled()) {
            allowed.add("ALL-UNNAMED");
        }
        return allowed.isEmpty() ? List.of() : List.of("--enable-native-access=" + String.join(",", allowed));
    }

    private static void addPath(List<String> words, String flag, String property) {
        String path = System.getProperty(property, "");
        if (!path.isEmpty()) {
            words.addAll(List.of(flag, path));
        }
    }
}
