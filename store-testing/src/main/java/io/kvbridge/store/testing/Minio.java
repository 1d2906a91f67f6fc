package io.kvbridge.store.testing;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Real MinIO with one bucket. */
public final class Minio extends Server {
    public static final String VARIABLE = "KVBRIDGE_MINIO";
    public static final String BUCKET = "kvbridge";
    public static final String ACCESS_KEY = "test-access-key";
    public static final String SECRET_KEY = "test-secret-key";

    private final URI endpoint;

    public Minio(Path folder) throws IOException {
        super(folder);
        System.setProperty("aws.disableEc2Metadata", "true");
        endpoint = URI.create("http://127.0.0.1:" + freePort());
        Path data = folder.resolve("data");
        Files.createDirectories(data.resolve(BUCKET));
        launch(
                List.of(
                        program(VARIABLE),
                        "server",
                        "--address",
                        endpoint.getAuthority(),
                        "--certs-dir",
                        folder.resolve("certs").toString(),
                        data.toString()),
                Map.of(
                        "MINIO_UPDATE",
                        "off",
                        "MINIO_CALLHOME_ENABLE",
                        "off",
                        "MINIO_BROWSER",
                        "off",
                        "MINIO_CI_CD",
                        "on",
                        "MINIO_ROOT_USER",
                        ACCESS_KEY,
                        "MINIO_ROOT_PASSWORD",
                        SECRET_KEY));
        awaitHealth(endpoint.resolve("/minio/health/cluster"));
    }

    public URI endpoint() {
        return endpoint;
    }

    /** What a node's process needs to reach this server, and nothing else. */
    public static Map<String, String> environment() {
        return Map.of(
                "AWS_ACCESS_KEY_ID",
                ACCESS_KEY,
                "AWS_SECRET_ACCESS_KEY",
                SECRET_KEY,
                "AWS_EC2_METADATA_DISABLED",
                "true");
    }
}
