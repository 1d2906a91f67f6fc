package io.kvbridge.hwprofiles.fleet;

import io.kvbridge.hwprofiles.profile.BadInputException;
import io.kvbridge.hwprofiles.profile.Json;
import io.kvbridge.hwprofiles.report.HostName;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A line of a hosts file: {@code NAME}, {@code HOST:PORT}, or {@code NAME HOST:PORT}.
 *
 * @param address where its {@code qualify-peer} listens
 */
public record Host(String name, String address) {
    public static final int DEFAULT_PORT = 7400;
    static final int LIMIT = 10_000;
    private static final int LIMIT_BYTES = 8 << 20;
    private static final Pattern WITH_ADDRESS = Pattern.compile("(?:(.*\\S)\\s+)?((\\[[\\w:.%]+]|[\\w.-]+):\\d{1,5})");
    private static final Pattern SEVERAL_WORDS = Pattern.compile("[\\w.:=\"\\[\\]-]*[\\s,;][\\w.:=\"\\[\\]\\s,;-]*");

    /** Blank lines, and whatever follows a {@code #}, are ignored. */
    public static List<Host> read(Path file) {
        List<Host> hosts = new ArrayList<>();
        Set<String> seen = new HashSet<>();
        int number = 0;
        for (String whole : text(file).lines().toList()) {
            String where = file + ", line " + ++number + ": ";
            String line =
                    whole.split("#", -1)[0].replaceAll("[\\p{Cf}\\p{Z}]", " ").strip();
            if (line.isEmpty()) {
                continue;
            }
            if (line.length() > 2 * HostName.LIMIT) {
                throw new BadInputException(where + "it is too long for a name and an address");
            }
            Host host = parse(line);
            if (SEVERAL_WORDS.matcher(host.name).matches()) {
                throw new BadInputException(
                        where + "'" + line + "' is not one host; write NAME, HOST:PORT or NAME HOST:PORT on each line");
            }
            if (!seen.add(host.name.toLowerCase(Locale.ROOT))) {
                throw new BadInputException(where + "'" + host.name
                        + "' is listed twice; to name two ports of one host, write NAME HOST:PORT");
            }
            hosts.add(host);
        }
        if (hosts.isEmpty() || hosts.size() > LIMIT) {
            throw new BadInputException(file + " must list from 1 to " + LIMIT + " hosts, not " + hosts.size());
        }
        return hosts;
    }

    private static Host parse(String line) {
        Matcher parts = WITH_ADDRESS.matcher(line);
        return parts.matches()
                ? new Host(Objects.requireNonNullElse(parts.group(1), parts.group(3)), parts.group(2))
                : new Host(line, line + ":" + DEFAULT_PORT);
    }

    private static String text(Path file) {
        byte[] bytes = Json.bytes(file, LIMIT_BYTES >> 20);
        try {
            String text = StandardCharsets.UTF_8
                    .newDecoder()
                    .decode(ByteBuffer.wrap(bytes))
                    .toString();
            if (text.indexOf(0) < 0) {
                return text;
            }
        } catch (CharacterCodingException e) {
            // Refused below, as UTF-16 with no mark is.
        }
        throw new BadInputException(file + " is not UTF-8 text; save it as UTF-8");
    }
}
