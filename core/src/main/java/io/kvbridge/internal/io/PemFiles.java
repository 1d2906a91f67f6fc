package io.kvbridge.internal.io;

import io.kvbridge.internal.lock.Log;
import io.kvbridge.internal.value.Result;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.Signature;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;

/**
 * A certificate, its key and the trusted CAs, from PEM files. It reads them again for each new connection, so
 * they can be replaced while the bridge runs. While they do not fit together, it keeps the last that did.
 */
public final class PemFiles implements Supplier<SSLContext> {
    private static final int MAX_FILE_BYTES = 4 << 20;
    private static final Pattern BLOCK = Pattern.compile("-----BEGIN ([A-Z0-9 ]{1,40})-----([^-]*+)-----END \\1-----");
    private static final int DER_OCTET_STRING = 0x04;
    private static final int DER_SEQUENCE = 0x30;

    private final Path certificateFile;
    private final Path keyFile;
    private final Path authoritiesFile;
    private List<String> texts;
    private SSLContext context;
    private String lastFailure = "";

    /** Throws with the file and the cause, unless all three can be used. */
    public PemFiles(Path certificateFile, Path keyFile, Path authoritiesFile) throws IOException {
        this.certificateFile = certificateFile;
        this.keyFile = keyFile;
        this.authoritiesFile = authoritiesFile;
        texts = readAll();
        context = load(texts);
    }

    @Override
    public synchronized SSLContext get() {
        try {
            List<String> now = readAll();
            if (!now.equals(texts)) {
                context = load(now);
                texts = now;
            }
            lastFailure = "";
        } catch (IOException e) {
            if (!Result.describe(e).equals(lastFailure)) {
                lastFailure = Result.describe(e);
                Log.warn("Keeping the earlier TLS certificates, because " + lastFailure);
            }
        }
        return context;
    }

    private List<String> readAll() throws IOException {
        return List.of(read(certificateFile), read(keyFile), read(authoritiesFile));
    }

    private static String read(Path file) throws IOException {
        if (!Files.isRegularFile(file)) {
            throw unusable(file, Files.exists(file) ? "is not a regular file" : "does not exist");
        }
        byte[] bytes;
        try (var in = Files.newInputStream(file)) {
            bytes = in.readNBytes(MAX_FILE_BYTES + 1);
        } catch (IOException e) {
            throw unusable(
                    file,
                    "cannot be read: "
                            + (e instanceof AccessDeniedException ? "permission denied" : Result.describe(e)));
        }
        if (bytes.length > MAX_FILE_BYTES) {
            throw unusable(file, "is larger than 4 MiB");
        }
        boolean wide = bytes.length > 0 && Byte.toUnsignedInt(bytes[0]) >= 0xFE;
        return new String(bytes, wide ? StandardCharsets.UTF_16 : StandardCharsets.ISO_8859_1);
    }

    private SSLContext load(List<String> files) throws IOException {
        Certificate[] chain = certificates(certificateFile, files.get(0));
        PrivateKey key = key(files.get(1), chain[0].getPublicKey());
        Certificate[] authorities = certificates(authoritiesFile, files.get(2));
        try {
            TlsRefusal.requireInDate(chain);
        } catch (CertificateException e) {
            Log.warn("The TLS certificate in " + certificateFile + " " + TlsRefusal.outOfDate(e)
                    + ", so peers refuse it");
        }
        try {
            char[] noPassword = {};
            KeyStore own = emptyStore();
            own.setKeyEntry("own", key, noPassword, chain);
            KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
            keys.init(own, noPassword);
            SSLContext made = SSLContext.getInstance("TLSv1.3");
            made.init(keys.getKeyManagers(), trustManagers(authorities), null);
            return made;
        } catch (GeneralSecurityException e) {
            throw unusable(certificateFile, "cannot be used: " + Result.describe(e));
        }
    }

    /** For a client that shows no certificate of its own. */
    public static SSLContext trusting(Path authoritiesFile) throws IOException {
        try {
            SSLContext made = SSLContext.getInstance("TLSv1.3");
            made.init(null, trustManagers(certificates(authoritiesFile, read(authoritiesFile))), null);
            return made;
        } catch (GeneralSecurityException e) {
            throw unusable(authoritiesFile, "cannot be used: " + Result.describe(e));
        }
    }

    private static TrustManager[] trustManagers(Certificate[] authorities)
            throws GeneralSecurityException, IOException {
        KeyStore trusted = emptyStore();
        for (int i = 0; i < authorities.length; i++) {
            trusted.setCertificateEntry("ca" + i, authorities[i]);
        }
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(trusted);
        return trust.getTrustManagers();
    }

    /** The store never leaves memory. PKCS12 would spend a third of a second on encrypting the key all the same.
     */
    private static KeyStore emptyStore() throws GeneralSecurityException, IOException {
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        return store;
    }

    private static Certificate[] certificates(Path file, String text) throws IOException {
        List<Certificate> found = new ArrayList<>();
        try {
            CertificateFactory factory = CertificateFactory.getInstance("X.509");
            for (Matcher block = BLOCK.matcher(text); block.find(); ) {
                if (block.group(1).equals("CERTIFICATE")) {
                    found.add(factory.generateCertificate(new ByteArrayInputStream(bytesOf(block))));
                }
            }
        } catch (CertificateException | IllegalArgumentException e) {
            throw unusable(file, "has a damaged certificate, number " + (found.size() + 1));
        }
        if (found.isEmpty()) {
            throw unusable(file, "has no certificate between the lines BEGIN CERTIFICATE and END CERTIFICATE");
        }
        return found.toArray(new Certificate[0]);
    }

    private PrivateKey key(String text, PublicKey certified) throws IOException {
        if (text.contains("BEGIN ENCRYPTED PRIVATE KEY") || text.contains("Proc-Type: 4,ENCRYPTED")) {
            throw unusable(keyFile, "has an encrypted key; decrypt it with 'openssl pkey', or use an SSLContext");
        }
        for (Matcher block = BLOCK.matcher(text); block.find(); ) {
            if (block.group(1).endsWith("PRIVATE KEY")) {
                try {
                    byte[] pkcs8 =
                            block.group(1).equals("PRIVATE KEY") ? bytesOf(block) : asPkcs8(bytesOf(block), certified);
                    PrivateKey key = KeyFactory.getInstance(certified.getAlgorithm())
                            .generatePrivate(new PKCS8EncodedKeySpec(pkcs8));
                    if (belongTogether(key, certified)) {
                        return key;
                    }
                } catch (GeneralSecurityException | IllegalArgumentException e) {
                    // The cause is left out, since its message may quote the key.
                }
                throw unusable(
                        keyFile,
                        "has a key that is damaged, or is not that of the first certificate in " + certificateFile);
            }
        }
        throw unusable(keyFile, "has no key between the lines BEGIN PRIVATE KEY and END PRIVATE KEY");
    }

    private static boolean belongTogether(PrivateKey key, PublicKey certified) throws GeneralSecurityException {
        Signature signature = Signature.getInstance(
                switch (certified.getAlgorithm()) {
                    case "RSA", "RSASSA-PSS" -> "SHA256withRSA";
                    case "EC" -> "SHA256withECDSA";
                    default -> certified.getAlgorithm();
                });
        signature.initSign(key);
        byte[] signed = signature.sign();
        signature.initVerify(certified);
        return signature.verify(signed);
    }

    /**
     * The JDK reads only PKCS #8. That is a version, the same algorithm field as in the public key, and then the key
     * in the older form that {@code RSA PRIVATE KEY} and {@code EC PRIVATE KEY} hold.
     */
    private static byte[] asPkcs8(byte[] olderForm, PublicKey certified) {
        byte[] publicKey = certified.getEncoded();
        int algorithm = 2 + (publicKey[1] < 0 ? publicKey[1] & 0x7F : 0);
        var fields = new ByteArrayOutputStream();
        fields.writeBytes(new byte[] {0x02, 0x01, 0x00});
        fields.write(publicKey, algorithm, 2 + Math.max(0, publicKey[algorithm + 1]));
        fields.writeBytes(der(DER_OCTET_STRING, olderForm));
        return der(DER_SEQUENCE, fields.toByteArray());
    }

    private static byte[] der(int tag, byte[] content) {
        var out = new ByteArrayOutputStream();
        out.write(tag);
        int lengthBytes = Math.ceilDiv(Integer.SIZE - Integer.numberOfLeadingZeros(content.length | 1), Byte.SIZE);
        if (content.length > 0x7F) {
            out.write(0x80 | lengthBytes);
        }
        for (int i = lengthBytes - 1; i >= 0; i--) {
            out.write(content.length >> (Byte.SIZE * i));
        }
        out.writeBytes(content);
        return out.toByteArray();
    }

    private static byte[] bytesOf(Matcher block) {
        return Base64.getMimeDecoder().decode(block.group(2));
    }

    private static IOException unusable(Path file, String why) {
        return new IOException(Result.printable("the TLS file " + file + " " + why));
    }
}
