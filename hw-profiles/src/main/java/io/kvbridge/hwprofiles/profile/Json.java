package io.kvbridge.hwprofiles.profile;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import tools.jackson.core.JacksonException;
import tools.jackson.core.StreamReadFeature;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Reads profiles, reports and workers' events strictly: a repeated key or a missing field is an error. */
public final class Json {
    public static final JsonMapper MAPPER = JsonMapper.builder()
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .enable(DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES)
            .enable(DeserializationFeature.FAIL_ON_NULL_CREATOR_PROPERTIES)
            .build();

    private Json() {}

    /** Reads a user's file, which must hold one object. */
    public static JsonNode read(Path file, int limitMiB) {
        try {
            JsonNode root = MAPPER.readTree(bytes(file, limitMiB));
            if (!root.isObject()) {
                throw new BadInputException(file + " must hold one JSON object");
            }
            return root;
        } catch (JacksonException e) {
            String line =
                    e.getLocation() == null ? "" : " at line " + e.getLocation().getLineNr();
            throw new BadInputException(file + " is not valid JSON" + line + ": " + e.getOriginalMessage());
        }
    }

    /** Turns a stored object of the given version into its record. */
    public static <T> T stored(JsonNode root, Path file, int version, Class<T> type, String noun) {
        if (!root.path("version").isInt() || root.path("version").intValue() != version) {
            throw new BadInputException(file + " is not " + noun + " of version " + version + ": its version is "
                    + (root.has("version") ? root.get("version") : "missing"));
        }
        if (holdsNull(root)) {
            throw new BadInputException(file + " is not " + noun + ": it holds a null");
        }
        try {
            return MAPPER.treeToValue(root, type);
        } catch (JacksonException e) {
            throw new BadInputException(file + " is not " + noun + ": " + e.getOriginalMessage());
        }
    }

    private static boolean holdsNull(JsonNode node) {
        for (JsonNode child : node) {
            if (holdsNull(child)) {
                return true;
            }
        }
        return node.isNull();
    }

    public static String pretty(Object value) {
        return MAPPER.writerWithDefaultPrettyPrinter().writeValueAsString(value) + "\n";
    }

    /** The whole of a user's file. */
    public static byte[] bytes(Path file, int limitMiB) {
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes((limitMiB << 20) + 1);
            if (bytes.length > limitMiB << 20) {
                throw new BadInputException(file + " is larger than the limit of " + limitMiB + " MiB");
            }
            return bytes;
        } catch (NoSuchFileException e) {
            throw new BadInputException(file + " does not exist");
        } catch (AccessDeniedException e) {
            throw new BadInputException("cannot read " + file + ": permission denied");
        } catch (IOException e) {
            throw new BadInputException("cannot read " + file + ": " + e.getMessage());
        }
    }
}
