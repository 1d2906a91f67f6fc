package io.kvbridge.store.etcd;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.HttpURLConnection;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Base64;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Requests to etcd's JSON gateway, at whichever endpoint answers. The gateway leaves out fields that are false
 * or zero, gives 64-bit numbers as strings, and wants bytes in Base64. Its errors end with HTTP trailers, on
 * which {@code java.net.http} fails.
 */
final class Gateway {
    static final JsonMapper JSON = JsonMapper.shared();

    /** A list of 100,000 nodes fits. */
    private static final int MAX_ANSWER_BYTES = 64 << 20;

    private final Etcd etcd;
    private final Duration patience;

    private final AtomicInteger current;
    private volatile @Nullable String token;
    private volatile @Nullable Tls tls;

    /** The JDK reuses a connection only for the same factory. */
    private record Tls(SSLContext context, SSLSocketFactory factory) {}

    /** An answer that another try will not change. */
    static final class Refusal extends IOException {
        private static final long serialVersionUID = 1;

        Refusal(String message) {
            super(message);
        }
    }

    interface Messages {
        void accept(JsonNode result) throws IOException;
    }

    private interface Attempt<T> {
        T at(URI endpoint) throws IOException;
    }

    Gateway(Etcd etcd, Duration patience) {
        this.etcd = etcd;
        this.patience = patience;

        current = new AtomicInteger(ThreadLocalRandom.current().nextInt(etcd.endpoints.size()));
    }

    static String encode(String text) {
        return Base64.getEncoder().encodeToString(text.getBytes(StandardCharsets.UTF_8));
    }

    static String decode(JsonNode bytes) {
        return new String(Base64.getDecoder().decode(bytes.asString("")), StandardCharsets.UTF_8);
    }

    JsonNode call(String path, Map<String, ?> request) throws IOException {
        return atAnyEndpoint(endpoint -> exchange(endpoint, path, request, token));
    }

    /** Hands over the messages of a stream until it has been quiet for so long. It throws if the stream ends. */
    void stream(String path, Map<String, ?> request, Duration quiet, Messages messages) throws IOException {
        InputStream body = atAnyEndpoint(endpoint -> send(endpoint, path, request, token, quiet));
        try (BufferedReader lines = new BufferedReader(new InputStreamReader(body, StandardCharsets.UTF_8))) {
            for (String line; (line = lines.readLine()) != null; ) {
                messages.accept(result(parse(line)));
            }
        } catch (SocketTimeoutException longEnough) {
            return;
        }
        throw new IOException("etcd ended a stream");
    }

    /** Unwraps a message of a streaming call. */
    static JsonNode result(JsonNode message) throws IOException {
        if (!message.has("result")) {
            throw new IOException("etcd ended a stream: " + complaint(message));
        }
        return message.path("result");
    }

    /** Moves on from an endpoint that answers, but is of no use. */
    void tryAnotherEndpoint() {
        current.updateAndGet(index -> (index + 1) % etcd.endpoints.size());
    }

    private <T> T atAnyEndpoint(Attempt<T> attempt) throws IOException {
        int first = current.get();
        for (int tried = 0; ; tried++) {
            int index = (first + tried) % etcd.endpoints.size();
            try {
                T result = loggedIn(etcd.endpoints.get(index), attempt);
                current.set(index);
                return result;
            } catch (IOException e) {
                if (tried + 1 == etcd.endpoints.size()) {
                    throw e;
                }
            }
        }
    }

    private <T> T loggedIn(URI endpoint, Attempt<T> attempt) throws IOException {
        if (etcd.user == null) {
            return attempt.at(endpoint);
        }
        if (token != null) {
            try {
                return attempt.at(endpoint);
            } catch (Refusal e) {
                // A token expires, and is also void after a restart or a change of any user's rights.
                token = null;
            }
        }
        token = exchange(endpoint, "auth/authenticate", Map.of("name", etcd.user, "password", etcd.password), null)
                .path("token")
                .asString("");
        return attempt.at(endpoint);
    }

    private JsonNode exchange(URI endpoint, String path, Map<String, ?> request, @Nullable String token)
            throws IOException {
        JsonNode answer = read(send(endpoint, path, request, token, patience));
        if (!answer.has("header") && !answer.has("result")) {
            throw failure(endpoint, HttpURLConnection.HTTP_OK, answer);
        }
        return answer;
    }

    /** Returns the body of an answer of 200. */
    private InputStream send(
            URI endpoint, String path, Map<String, ?> request, @Nullable String token, Duration silence)
            throws IOException {
        HttpURLConnection connection =
                (HttpURLConnection) endpoint.resolve("/v3/" + path).toURL().openConnection();
        if (etcd.tls != null && connection instanceof HttpsURLConnection secure) {
            SSLContext context = etcd.tls.get();
            Tls known = tls;
            if (known == null || !known.context.equals(context)) {
                known = new Tls(context, context.getSocketFactory());
                tls = known;
            }
            secure.setSSLSocketFactory(known.factory);
        }
        connection.setConnectTimeout((int) patience.toMillis());
        connection.setReadTimeout((int) silence.toMillis());
        connection.setInstanceFollowRedirects(false);
        connection.setDoOutput(true);
        connection.setRequestProperty("Content-Type", "application/json");
        // A member that is cut off from the others then fails at once, instead of serving its stale view.
        connection.setRequestProperty("Grpc-Metadata-Hasleader", "true");
        if (token != null) {
            connection.setRequestProperty("Authorization", token);
        }
        int status;
        try {
            connection.getOutputStream().write(JSON.writeValueAsBytes(request));
            status = connection.getResponseCode();
        } catch (IOException e) {
            if (e instanceof SSLException && !String.valueOf(e.getMessage()).contains("terminated the handshake")) {
                throw new Refusal("TLS with " + endpoint + " failed: " + e.getMessage());
            }
            if (String.valueOf(e.getMessage()).startsWith("Wrong HTTPS hostname")) {
                throw new Refusal("the certificate of " + endpoint + " is for another host");
            }
            throw new IOException(endpoint + " does not answer: " + e, e);
        }
        if (status != HttpURLConnection.HTTP_OK) {
            throw failure(
                    endpoint,
                    status,
                    read(Objects.requireNonNullElse(connection.getErrorStream(), InputStream.nullInputStream())));
        }
        return connection.getInputStream();
    }

    private static IOException failure(URI endpoint, int status, JsonNode answer) {
        String said = complaint(answer);
        if (said.contains("user name is empty")) {
            return new Refusal(endpoint + " wants a user and a password");
        }
        String message = endpoint
                + (said.isEmpty()
                        ? " gives no answer of etcd's JSON gateway (HTTP " + status + ")"
                        : " answers: " + said);
        boolean lasting =
                (status / 100 == 4 && status != 408 && status != 429) || said.contains("revision of auth store is old");
        return lasting ? new Refusal(message) : new IOException(message);
    }

    /** A streaming call nests it. */
    private static String complaint(JsonNode answer) {
        return printable((answer.has("message") ? answer : answer.path("error"))
                .path("message")
                .asString(""));
    }

    private static JsonNode read(InputStream body) throws IOException {
        try (body) {
            return parse(new String(body.readNBytes(MAX_ANSWER_BYTES), StandardCharsets.UTF_8));
        }
    }

    static JsonNode parse(String text) {
        try {
            return JSON.readTree(text);
        } catch (JacksonException e) {
            return JSON.missingNode();
        }
    }

    static String printable(String text) {
        return text.substring(0, Math.min(text.length(), 300)).replaceAll("\\p{C}", "?");
    }
}
