package io.kvbridge.transport.nixl.internal;

import io.kvbridge.UnavailableException;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The transport's options, which {@code docs/nixl.md} explains.
 *
 * @param library null to look in the usual places
 */
record NixlOptions(
        @Nullable String library,
        String backend,
        Map<String, String> backendParameters,
        boolean allowTcp,
        boolean spareAgent,
        int readers,
        long windowBytes,
        long minRunBytes) {
    static final String LIBRARY = "nixl.library";
    static final String BACKEND = "nixl.backend";
    static final String BACKEND_PARAMETERS = "nixl.backend-parameters";
    static final String ALLOW_TCP = "nixl.allow-tcp";
    static final String SPARE_AGENT = "nixl.spare-agent";
    static final String READERS = "nixl.readers";
    static final String WINDOW_BYTES = "nixl.window-bytes";
    static final String MIN_RUN_BYTES = "nixl.min-run-bytes";
    static final Set<String> NAMES =
            Set.of(LIBRARY, BACKEND, BACKEND_PARAMETERS, ALLOW_TCP, SPARE_AGENT, READERS, WINDOW_BYTES, MIN_RUN_BYTES);

    static NixlOptions parse(Map<String, String> options) throws UnavailableException {
        return new NixlOptions(
                options.get(LIBRARY),
                options.getOrDefault(BACKEND, Backend.UCX).strip(),
                parameters(options.getOrDefault(BACKEND_PARAMETERS, "")),
                flag(options, ALLOW_TCP, false),
                flag(options, SPARE_AGENT, true),
                (int) number(options, READERS, 2, 1, 64),
                number(options, WINDOW_BYTES, 32 << 20, 1, 1 << 30),
                number(options, MIN_RUN_BYTES, 2048, 0, 1 << 20));
    }

    private static Map<String, String> parameters(String text) throws UnavailableException {
        Map<String, String> parameters = new HashMap<>();
        for (String entry : text.split(";", -1)) {
            String[] halves = entry.split("=", 2);
            if (halves.length == 2 && !halves[0].isBlank()) {
                parameters.put(halves[0].strip(), halves[1].strip());
            } else if (!entry.isBlank()) {
                throw new UnavailableException(
                        BACKEND_PARAMETERS + " takes NAME=VALUE pairs between semicolons, not '" + entry + "'");
            }
        }
        return Map.copyOf(parameters);
    }

    private static boolean flag(Map<String, String> options, String name, boolean usual) throws UnavailableException {
        String text = options.getOrDefault(name, Boolean.toString(usual)).strip();
        if (!text.equalsIgnoreCase("true") && !text.equalsIgnoreCase("false")) {
            throw new UnavailableException(name + " must be true or false, not '" + text + "'");
        }
        return Boolean.parseBoolean(text);
    }

    private static long number(Map<String, String> options, String name, long usual, long least, long most)
            throws UnavailableException {
        String text = options.getOrDefault(name, Long.toString(usual)).strip();
        long value = text.matches("[0-9]{1,18}") ? Long.parseLong(text) : -1;
        if (value < least || value > most) {
            throw new UnavailableException(
                    name + " must be a whole number from " + least + " to " + most + ", not '" + text + "'");
        }
        return value;
    }
}
