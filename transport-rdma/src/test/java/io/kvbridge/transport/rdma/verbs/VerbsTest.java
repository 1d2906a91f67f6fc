package io.kvbridge.transport.rdma.verbs;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.UnavailableException;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class VerbsTest {
    @ParameterizedTest
    @ValueSource(strings = {"RDMAV_ALLOW_DISASSOC_DESTROY", "MLX4_DEVICE_FATAL_CLEANUP"})
    void aVariableThatHidesAFailedDestroyMakesThePathUnavailable(String name) {
        assertDoesNotThrow(() -> Verbs.requireHonestDestroy(Map.of(name, "0")));
        String reason = assertThrows(UnavailableException.class, () -> Verbs.requireHonestDestroy(Map.of(name, "")))
                .getMessage();
        assertTrue(reason.startsWith(name), reason);
    }
}
