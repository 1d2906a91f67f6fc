package io.kvbridge.transport.nixl.internal;

import io.kvbridge.UnavailableException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The NIXL plugin that every agent of a bridge uses, with its parameters.
 *
 * <p>Over UCX's tcp transport, a reader that goes away in mid-read aborts the source's process. UCX does not say which
 * transport it chose for a peer, so the only guard is to leave tcp out of its choice.
 *
 * @param tcpAllowed whether UCX may choose tcp
 */
record Backend(String plugin, Map<String, String> parameters, boolean tcpAllowed) {
    static final String UCX = "UCX";
    private static final String ENGINE_CONFIG = "engine_config";
    private static final String TLS = "TLS=";

    /** @param environmentTls the value of {@code UCX_TLS}, which NIXL lets override any parameter */
    static Backend choose(NixlOptions options, @Nullable String environmentTls) throws UnavailableException {
        if (!options.backend().equalsIgnoreCase(UCX)) {
            return new Backend(options.backend(), options.backendParameters(), false);
        }
        // NIXL asks for endpoints that survive a peer's failure. Without this setting UCX offers none over shared
        // memory, and two agents on one host could meet only through a NIC or tcp. Later entries override earlier ones.
        List<String> config = new ArrayList<>(List.of("MM_ERROR_HANDLING=y"));
        // With its registration cache, UCX would leave a retired pool pinned, and its keys valid.
        config.add("RCACHE_ENABLE=n");
        // A source that connects back to a reader keeps its shared memory, and can crash if the reader has left.
        config.add("RESOLVE_REMOTE_EP_ID=off");
        if (!options.allowTcp()) {
            config.add(TLS + "^tcp");
        }
        Arrays.stream(options.backendParameters()
                        .getOrDefault(ENGINE_CONFIG, "")
                        .split(",", -1))
                .map(String::strip)
                .filter(entry -> !entry.isEmpty())
                .forEach(config::add);
        if (config.stream().anyMatch(entry -> !entry.contains("="))) {
            throw new UnavailableException(ENGINE_CONFIG + " cannot hold a list, since NIXL splits it at every comma;"
                    + " set that value in UCX's environment variable, such as UCX_TLS");
        }
        String tls = environmentTls != null
                ? environmentTls
                : config.reversed().stream()
                        .filter(entry -> entry.startsWith(TLS))
                        .findFirst()
                        .orElse(TLS + "all")
                        .substring(TLS.length());
        boolean tcp = includesTcp(tls);
        if (tcp && !options.allowTcp()) {
            throw new UnavailableException((environmentTls != null ? "UCX_TLS=" : ENGINE_CONFIG + "'s TLS=") + tls
                    + " lets UCX use tcp, over which a reader that leaves can abort the source's process; take tcp out"
                    + " (^tcp leaves all others in), or accept that with the option " + NixlOptions.ALLOW_TCP
                    + "=true");
        }
        Map<String, String> parameters = new HashMap<>(options.backendParameters());
        parameters.put(ENGINE_CONFIG, String.join(",", config));
        return new Backend(UCX, Map.copyOf(parameters), tcp);
    }

    String describe() {
        if (!plugin.equals(UCX)) {
            return "backend " + plugin;
        }
        return tcpAllowed ? "backend UCX, which may use tcp" : "backend UCX without tcp";
    }

    /** What to check when a peer's metadata does not load. */
    String connectionAdvice() {
        return plugin.equals(UCX) && !tcpAllowed
                ? "without tcp, UCX needs RDMA or a shared host (see " + NixlOptions.ALLOW_TCP + ")"
                : "both sides need the backend " + plugin + " and a route in common";
    }

    private static boolean includesTcp(String tls) {
        boolean negated = tls.startsWith("^");
        List<String> names = List.of(tls.substring(negated ? 1 : 0).split(",", -1));
        if (negated) {
            return !names.contains("tcp");
        }
        // A backslash turns aliases off. "tcp:aux" only sets connections up, and carries no read.
        return names.stream()
                .map(name -> name.strip().replace("\\", "").toLowerCase(Locale.ROOT))
                .anyMatch(name -> name.equals("tcp") || name.equals("all") || name.isEmpty());
    }
}
