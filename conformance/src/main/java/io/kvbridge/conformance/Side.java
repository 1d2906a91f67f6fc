package io.kvbridge.conformance;

import io.kvbridge.Settings;
import io.kvbridge.spi.Device;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One end of a subject: its device, and how its worker process starts. Immutable: each method returns a copy. */
public final class Side {
    final String kind;
    final int index;
    final Map<String, String> options = new LinkedHashMap<>();
    final Map<String, String> environment = new HashMap<>();
    final List<String> jvmFlags = new ArrayList<>();
    final List<String> commandPrefix = new ArrayList<>();

    @Nullable
    String listenHost;

    private Side(String kind, int index) {
        this.kind = kind;
        this.index = index;
    }

    public static Side host() {
        return new Side(Device.HOST, 0);
    }

    /** A GPU of the kind {@code cuda} or {@code level-zero}. The kind {@code host} gives {@link #host}. */
    public static Side gpu(String kind, int index) {
        return new Side(kind, index);
    }

    /** Sets a {@link Settings#option} of every bridge on this side. It overrides what a case would choose. */
    public Side option(String name, String value) {
        return with(copy -> copy.options.put(name, value));
    }

    public Side environment(String name, String value) {
        return environment(Map.of(name, value));
    }

    public Side environment(Map<String, String> variables) {
        return with(copy -> copy.environment.putAll(variables));
    }

    public Side jvmFlags(String... flags) {
        return with(copy -> copy.jvmFlags.addAll(List.of(flags)));
    }

    /** See {@link JvmCommand#prefix}. */
    public Side commandPrefix(String... words) {
        return with(copy -> copy.commandPrefix.addAll(List.of(words)));
    }

    /**
     * The address, with no port, that this side listens on; or several, with commas. By default: loopback, or the one that a peer on another
     * node can reach.
     */
    public Side listenOn(String host) {
        return with(copy -> copy.listenHost = host);
    }

    /** A copy of this side with another device. */
    Side on(String otherKind, int otherIndex) {
        Side copy = new Side(otherKind, otherIndex);
        copy.options.putAll(options);
        copy.environment.putAll(environment);
        copy.jvmFlags.addAll(jvmFlags);
        copy.commandPrefix.addAll(commandPrefix);
        copy.listenHost = listenHost;
        return copy;
    }

    private Side with(Consumer<Side> change) {
        Side copy = on(kind, index);
        change.accept(copy);
        return copy;
    }

    @Override
    public String toString() {
        return kind.equals(Device.HOST) ? kind : kind + ":" + index;
    }
}
