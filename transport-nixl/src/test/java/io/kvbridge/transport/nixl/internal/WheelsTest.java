package io.kvbridge.transport.nixl.internal;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WheelsTest {
    @TempDir
    Path root;

    @ParameterizedTest
    @CsvSource({
        "VIRTUAL_ENV, env, env/lib/python3.12/site-packages",
        "CONDA_PREFIX, env, env/lib/python3.10/site-packages",
        "PATH, usr/local/bin, usr/local/lib/python3.12/dist-packages",
        "HOME, me, me/.local/lib/python3.11/site-packages",
        "PYTHONPATH, target, target"
    })
    void aWheelIsFoundWherePythonWouldLook(String variable, String value, String site) throws IOException {
        Path library = install(site, "cu13");
        assertEquals(Optional.of(library), Wheels.find("java", Map.of(variable, "/nowhere::" + root.resolve(value))));
        assertEquals(Optional.empty(), Wheels.find("java", Map.of()));
    }

    @Test
    void theInterpreterThatHostsTheJvmComesBeforeTheShellsEnvironmentAndTheOlderCudaFirst() throws IOException {
        install("active/lib/python3.12/site-packages", "cu12");
        install("host/lib/python3.12/site-packages", "cu13");
        Path library = install("host/lib/python3.12/site-packages", "cu12");
        assertEquals(
                Optional.of(library), Wheels.find(root + "/host/bin/python", Map.of("VIRTUAL_ENV", root + "/active")));
    }

    @Test
    void aRelativeFolderIsNotSearched() throws IOException {
        install("here", "cu12");
        String relative =
                Path.of("").toAbsolutePath().relativize(root.resolve("here")).toString();
        assertEquals(Optional.empty(), Wheels.find("java", Map.of("PYTHONPATH", relative)));
    }

    private Path install(String site, String cuda) throws IOException {
        Path folder = Files.createDirectories(root.resolve(site, ".nixl_" + cuda + ".mesonpy.libs"));
        return Files.createFile(folder.resolve("libnixl_capi.so"));
    }
}
