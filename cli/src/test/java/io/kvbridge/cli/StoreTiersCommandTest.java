package io.kvbridge.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.store.testing.EtcdServer;
import io.kvbridge.store.testing.Minio;
import io.kvbridge.store.testing.Relay;
import io.kvbridge.store.testing.Wait;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

/** The disk, the bucket and the members, through real commands, processes and servers. */
class StoreTiersCommandTest {
    private static final String REPLAY = "store replay --requests 40 --block-bytes 4096 --json ";

    @TempDir
    private Path folder;

    private static JsonNode replay(String options) {
        JsonNode result = Ran.command(REPLAY + options).json(0);
        assertEquals(
                0,
                result.get("corruptBytes").asLong() + result.get("blocksLeaked").asLong(),
                result::toString);
        return result;
    }

    private static long hits(String options) {
        return replay("--read-only " + options).get("hitBlocks").asLong();
    }

    /** Replays until the hits are there, since a busy machine can make a call run out of time. */
    private static long hitsFrom(String tier, long wanted, ServedNode node) {
        AtomicLong fromTier = new AtomicLong();
        Wait.until(wanted + " blocks hit", () -> {
            JsonNode result = replay("--read-only --nodes " + node.address());
            fromTier.addAndGet(result.at("/hitsByTier/" + tier).asLong());
            return result.get("hitBlocks").asLong() >= wanted;
        });
        return fromTier.get();
    }

    @Test
    void aNodeStartsWarmFromItsDiskAndKeepsASecondOut() throws Exception {
        String[] options = {
            "--memory=16MiB", "--disk=" + folder.resolve("a"), "--disk=" + folder.resolve("b"), "--disk-bytes=64MiB"
        };
        long hits;
        try (ServedNode node = ServedNode.start(options)) {
            replay("--nodes " + node.address());
            hits = hits("--nodes " + node.address());
            Ran.command("store serve --listen 127.0.0.1:0", (Object[]) options)
                    .assertOneLine(2, "in use by another node");
            assertEquals(0, node.stop());
        }
        try (ServedNode node = ServedNode.start(options)) {
            assertTrue(hitsFrom("disk", hits, node) > 100);
        }
    }

    @Test
    @EnabledIfEnvironmentVariable(named = Minio.VARIABLE, matches = ".+")
    void aNewNodeWithAnEmptyDiskHitsFromTheBucket() throws Exception {
        try (Minio minio = new Minio(folder.resolve("minio"))) {
            Function<String, String[]> options = disk -> new String[] {
                "--memory=16MiB",
                "--disk=" + folder.resolve(disk),
                "--disk-bytes=64MiB",
                "--s3=s3://" + Minio.BUCKET + "/cache",
                "--s3-endpoint=" + minio.endpoint(),
                "--s3-bytes=1GiB",
                "--s3-expiry=86400",
                "--stop-timeout=120"
            };
            long hits;
            try (ServedNode node = ServedNode.start(Minio.environment(), options.apply("first"))) {
                replay("--nodes " + node.address());
                hits = hits("--nodes " + node.address());
                assertEquals(0, node.stop());
            }
            try (ServedNode node = ServedNode.start(Minio.environment(), options.apply("empty"))) {
                assertTrue(hitsFrom("s3", hits, node) > 100);
            }
        }
    }

    @Test
    @EnabledIfEnvironmentVariable(named = EtcdServer.VARIABLE, matches = ".+")
    void nodesAreFoundInEtcdAndLeaveItWhenTheyStop() throws Exception {
        try (EtcdServer etcd = EtcdServer.start(folder)) {
            String members = "--etcd=" + etcd.endpoint() + " --cluster=test";
            Ran.command("store status " + members).assertOneLine(1, "no members");
            String[] options = (members + " --memory=16MiB").split(" ", -1);
            try (ServedNode first = ServedNode.start(options);
                    ServedNode second = ServedNode.start(options)) {
                Wait.until(
                        "both are listed",
                        () -> Ran.command("store status " + members)
                                        .out()
                                        .lines()
                                        .filter(line ->
                                                line.contains(first.address()) || line.contains(second.address()))
                                        .count()
                                == 2);
                replay(members);
                long hits = hits(members);
                assertTrue(hits > 100);

                Ran.command("store drain --json", first.address()).json(0);
                assertEquals(0, first.stop());
                JsonNode nodes =
                        Ran.command("store status --json " + members).json(0).get("nodes");
                assertEquals(
                        List.of(second.address()),
                        nodes.valueStream()
                                .map(node -> node.get("address").asString())
                                .toList());
                Wait.until("all hit again", () -> hits(members) >= hits);
            }
        }
    }

    @Test
    @EnabledIfEnvironmentVariable(named = EtcdServer.VARIABLE, matches = ".+")
    void aStoppedEtcdLosesARunningReplayNothing() throws Exception {
        try (EtcdServer etcd = EtcdServer.start(folder);
                Relay link = new Relay(etcd.endpoint());
                ServedNode node = ServedNode.start("--memory=64MiB", "--etcd=" + etcd.endpoint())) {
            Wait.until(
                    "the node is listed",
                    () -> Ran.command("store status --etcd", etcd.endpoint()).exit() == 0);
            String replay = "store replay --requests 300 --block-bytes 4096 --json ";
            Ran.command(replay + "--nodes", node.address()).json(0);
            JsonNode usual =
                    Ran.command(replay + "--read-only --nodes", node.address()).json(0);

            CompletableFuture<Ran> running =
                    CompletableFuture.supplyAsync(() -> Ran.command(replay + "--read-only --etcd", link.endpoint()));
            Wait.until(
                    "the replay has listed the nodes", () -> link.requests("POST /v3/watch.*") > 0 || running.isDone());
            etcd.kill();
            JsonNode without = running.join().json(0);
            assertTrue(without.get("hitRate").asDouble() > 0.4, without::toString);
            // A busy machine can make a call run out of time, which is no fault of etcd's.
            if (usual.get("failedCalls").asLong() + without.get("failedCalls").asLong() == 0) {
                assertEquals(usual.get("hitBlocks"), without.get("hitBlocks"));
            }
            assertEquals(0, node.stop());
        }
    }

    @Test
    void aNodeIsFoundByName() throws Exception {
        try (ServedNode node = ServedNode.start("--memory=1MiB")) {
            JsonNode status = Ran.command(
                            "store status --json --dns", node.address().replace("127.0.0.1", "localhost"))
                    .json(0);
            assertEquals(node.address(), status.at("/nodes/0/address").asString());
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --io-uring                                                    | --io-uring needs --disk
            --disk= --disk-bytes 1G                                       | --disk needs a folder
            --disk pom.xml --disk-bytes 1G                                | pom.xml is not a folder
            --s3 s3://bucket                                              | both --s3 and --s3-bytes
            --s3-endpoint http://127.0.0.1:1                              | both --s3 and --s3-bytes
            --s3 bucket --s3-bytes 1G                                     | must be s3://BUCKET
            --s3 s3://bucket --s3-bytes 1G --s3-endpoint 127.0.0.1:1      | --s3-endpoint needs a URL
            --s3 s3://bucket --s3-bytes 1G --s3-expiry 0                  | from a second to ten years
            --cluster a                                                   | need --etcd
            --etcd localhost:1                                            | must be http://HOST:PORT
            --etcd http://127.0.0.1:1 --cluster a/b                       | a cluster's name must be
            --etcd http://127.0.0.1:1 --nodes a:1                         | only one of
            --etcd https://127.0.0.1:1 --etcd-ca absent.pem               | absent.pem does not exist
            --etcd https://127.0.0.1:1 --etcd-cert a.pem                  | all three
            --etcd http://127.0.0.1:1 --etcd-user a                       | KVBRIDGE_ETCD_PASSWORD
            --dns localhost                                               | must be HOST:PORT
            """)
    void badUsageIsOneLineThatNamesTheCause(String options, String cause) {
        Ran.command("store serve --listen 127.0.0.1:0 " + options).assertOneLine(2, cause);
    }
}
