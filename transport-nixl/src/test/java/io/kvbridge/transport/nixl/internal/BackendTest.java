package io.kvbridge.transport.nixl.internal;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.UnavailableException;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class BackendTest {
    @Test
    void tcpIsLeftOutUnlessAskedForByName() throws IOException {
        Backend usual = choose(Map.of(), null);
        assertFalse(usual.tcpAllowed());
        assertEquals(
                "MM_ERROR_HANDLING=y,RCACHE_ENABLE=n,RESOLVE_REMOTE_EP_ID=off,TLS=^tcp",
                usual.parameters().get("engine_config"));

        Backend asked = choose(Map.of(NixlOptions.ALLOW_TCP, "TRUE"), null);
        assertTrue(asked.tcpAllowed());
        assertEquals(
                "MM_ERROR_HANDLING=y,RCACHE_ENABLE=n,RESOLVE_REMOTE_EP_ID=off",
                asked.parameters().get("engine_config"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"all", "tcp", "rc,tcp,cuda_copy", "\\tcp", "^ib", "^TCP", "^tcp:aux", ""})
    void anEnvironmentThatLetsTcpInIsRefusedWithTheFix(String tls) throws IOException {
        String reason = assertThrows(UnavailableException.class, () -> choose(Map.of(), tls))
                .getMessage();
        assertTrue(reason.startsWith("UCX_TLS=" + tls) && reason.contains("nixl.allow-tcp=true"), reason);
        assertTrue(choose(Map.of(NixlOptions.ALLOW_TCP, "true"), tls).tcpAllowed());
    }

    @ParameterizedTest
    @ValueSource(strings = {"rc,cuda_copy", "sm,self", "^tcp", "^ud,tcp", "rc,tcp:aux"})
    void anEnvironmentWithoutTcpIsKept(String tls) throws IOException {
        assertFalse(choose(Map.of(), tls).tcpAllowed());
    }

    @Test
    void aParameterCannotLetTcpInEither() {
        assertThrows(
                UnavailableException.class,
                () -> choose(Map.of(NixlOptions.BACKEND_PARAMETERS, "engine_config=TLS=all"), null));
    }

    @Test
    void aListThatNixlWouldCutShortIsRefused() {
        Map<String, String> list = Map.of(NixlOptions.BACKEND_PARAMETERS, "engine_config=TLS=rc,cuda_copy");
        assertThrows(UnavailableException.class, () -> choose(list, null));
    }

    @Test
    void parametersReachTheBackend() throws IOException {
        Map<String, String> options =
                Map.of(NixlOptions.BACKEND_PARAMETERS, "device_list=mlx5_0, mlx5_1; engine_config=A=1,B=2;");
        assertEquals(
                Map.of(
                        "device_list",
                        "mlx5_0, mlx5_1",
                        "engine_config",
                        "MM_ERROR_HANDLING=y,RCACHE_ENABLE=n,RESOLVE_REMOTE_EP_ID=off,TLS=^tcp,A=1,B=2"),
                choose(options, null).parameters());
        assertEquals(
                new Backend("LIBFABRIC", Map.of(), false), choose(Map.of(NixlOptions.BACKEND, "LIBFABRIC"), "all"));
    }

    @ParameterizedTest
    @CsvSource({
        "nixl.readers,0",
        "nixl.readers,65",
        "nixl.window-bytes,8MiB",
        "nixl.window-bytes,99999999999999999999",
        "nixl.min-run-bytes,-1",
        "nixl.allow-tcp,yes",
        "nixl.backend-parameters,workers"
    })
    void aBadOptionIsNamedWithItsValue(String name, String value) {
        String reason = assertThrows(UnavailableException.class, () -> NixlOptions.parse(Map.of(name, value)))
                .getMessage();
        assertTrue(reason.startsWith(name) && reason.contains("'" + value + "'"), reason);
    }

    private static Backend choose(Map<String, String> options, String tls) throws IOException {
        return Backend.choose(NixlOptions.parse(options), tls);
    }
}
