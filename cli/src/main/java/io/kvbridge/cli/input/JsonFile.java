package io.kvbridge.cli.input;

import io.kvbridge.cli.console.Failure;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.function.Function;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.StreamReadFeature;
import tools.jackson.core.TokenStreamLocation;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.core.json.JsonReadFeature;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.json.JsonMapper;

/** Reads a user's JSON file, and turns all that can be wrong with it into one line that names the file. */
final class JsonFile {
    private JsonFile() {}

    /** @param reader throws {@link IllegalArgumentException} for content that it refuses */
    static <T> T read(String option, Path file, long mostBytes, Function<JsonParser, T> reader) {
        JsonFactory factory = JsonFactory.builder()
                .streamReadConstraints(StreamReadConstraints.builder()
                        .maxDocumentLength(mostBytes)
                        .build())
                // Python writes a bare Infinity, and published configs have it.
                .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
                .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
                .build();
        JsonMapper json = JsonMapper.builder(factory)
                .disable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
                .build();
        String where = option + " " + file;
        Failure.require(!Files.isDirectory(file), where + " is a folder; name a file");
        try (InputStream in = Files.newInputStream(file);
                JsonParser parser = json.createParser(in)) {
            return reader.apply(parser);
        } catch (NoSuchFileException e) {
            throw Failure.usage(where + ": no such file");
        } catch (AccessDeniedException e) {
            throw Failure.usage(where + ": permission denied");
        } catch (JacksonException e) {
            TokenStreamLocation at = e.getLocation();
            String line = at == null || at.getLineNr() < 1 ? "" : ", line " + at.getLineNr();
            throw Failure.usage(where + line + " is not valid JSON: " + e.getOriginalMessage());
        } catch (IOException | IllegalArgumentException e) {
            throw Failure.usage(where + ": " + e.getMessage());
        }
    }
}
