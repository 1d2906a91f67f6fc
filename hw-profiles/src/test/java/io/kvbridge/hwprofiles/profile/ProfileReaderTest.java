package io.kvbridge.hwprofiles.profile;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.hwprofiles.worker.Cases;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.FieldSource;

class ProfileReaderTest {
    private static final String GOOD = """
            {
              "version": 1,
              "name": "mine",
              "gpus": {"kind": "cuda", "count": 1, "identity": {"name": "A100"}},
              "suites": [{
                "name": "s", "path": "tcp", "source": "host",
                "cases": ["@every-path"],
                "speed": [{"blocks": 16, "blockBytes": 4096, "baseline": "socket", "floor": 0.5}],
                "knownGaps": [{"name": "speed-16x4096", "failsWith": "too slow", "why": "an old NIC"}]
              }]
            }
            """;

    private final ProfileReader reader = new ProfileReader(new Cases());

    @TempDir
    Path folder;

    @ParameterizedTest
    @FieldSource("io.kvbridge.hwprofiles.profile.ProfileReader#BUILT_IN")
    void everyBuiltInProfileNamesRealCasesAndItsLimits(String name) {
        Profile profile = reader.read(name.toUpperCase(Locale.ROOT));

        assertEquals(name, profile.name());
        assertFalse(profile.notProven().isEmpty() || profile.description().isEmpty());
        assertTrue(profile.suites().stream().anyMatch(suite -> !suite.speed().isEmpty())
                || profile.notProven().getFirst().startsWith("Speed"));
        assertTrue(profile.suites().stream().noneMatch(suite -> suite.work().isEmpty()));
    }

    @Test
    void theListsHaveEveryConformanceCase() throws IOException {
        Suite suite = read(GOOD.replace("\"@every-path\"", "\"@every-path\", \"@puller\""))
                .suites()
                .getFirst();
        Set<String> unlisted = new TreeSet<>(io.kvbridge.conformance.Suite.names());
        suite.cases().forEach(unlisted::remove);

        assertEquals(Set.of(), unlisted, "add these to case-lists.json");
    }

    @Test
    void aByteOrderMarkCrlfAndBlankLinesChangeNothing() throws IOException {
        assertEquals(read(GOOD), read("\ufeff\r\n" + GOOD.replace("\n", "\r\n\r\n")));
    }

    @Test
    void aProfileTakesWhatItLeavesOutFromTheOneThatItExtends() throws IOException {
        Profile own = read("{\"version\": 1, \"name\": \"mine\", \"extends\": \"h200\", \"runSeconds\": 9}");

        assertEquals(reader.read("h100").suites(), own.suites());
        assertEquals(reader.read("h200").gpus(), own.gpus());
        assertEquals(9, own.runSeconds());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            "version": 1      | "version": 2             | version must be 1 for this release
            "version": 1,     | ``                       | version is missing
            "gpus"            | "GPUs"                   | GPUs is an unknown field
            "floor"           | "flor"                   | suites[0].speed[0].flor is an unknown field
            "@every-path"     | "no-such-case"           | 'no-such-case', which is not a known case
            "@every-path"     | "@nothing"               | unknown list '@nothing'
            "@every-path"     | "@every-path", "@every-path" | twice
            "@every-path"     | "ranks.cancel"           | needs at least two ranks a side
            "socket"          | "wire"                   | the baseline 'wire'
            0.5               | 0                        | floor must be a ratio above 0
            0.5               | "0.5"                    | floor must be a ratio above 0
            "blocks": 16      | "blocks": 1.5            | blocks must be a whole number
            4096,             | 1073741824,              | blockBytes must be a whole number from 8 to 536870912
            "host"            | "cuda:1"                 | source must be one of host, cuda:0
            "mine"            | "b200"                   | belongs to a built-in profile
            "name": "s"       | "name": "../s"           | suites[0].name must be up to 64 letters
            "name": "s"       | "name": "s", "name": "t" | Duplicate
            "speed-16x4096"   | "other"                  | knownGaps has 'other'
            {"name": "A100"}  | {}                       | gpus.identity must say which GPU
            """)
    void aMistakeIsRefusedByName(String good, String bad, String message) {
        assertTrue(GOOD.contains(good));
        String refusal = assertThrows(BadInputException.class, () -> read(GOOD.replace(good, bad)))
                .getMessage();

        assertTrue(refusal.contains(message) && refusal.contains("p.json"), refusal);
    }

    @Test
    void whatIsNoProfileIsRefused() {
        for (String text : List.of("", "[]", GOOD + "{}", " ".repeat(1 << 20) + GOOD)) {
            assertThrows(BadInputException.class, () -> read(text));
        }
        assertThrows(BadInputException.class, () -> reader.read(folder.toString()));
        assertTrue(assertThrows(BadInputException.class, () -> reader.read("h1000"))
                .getMessage()
                .contains("h100, h200"));
    }

    private Profile read(String text) throws IOException {
        return reader.read(Files.writeString(folder.resolve("p.json"), text).toString());
    }
}
