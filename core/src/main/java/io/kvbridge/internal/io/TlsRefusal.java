package io.kvbridge.internal.io;

import io.kvbridge.internal.value.Result;
import java.io.IOException;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateExpiredException;
import java.security.cert.CertificateNotYetValidException;
import java.security.cert.X509Certificate;
import org.jspecify.annotations.Nullable;

/**
 * A TLS handshake that failed because of a certificate or a setting, in words that say which side must change
 * what.
 */
final class TlsRefusal extends IOException {
    private static final long serialVersionUID = 1;
    private static final String ALERT = "Received fatal alert: ";

    TlsRefusal(String message) {
        super(message);
    }

    /** {@code own} is the chain that this side has shown, if it came so far. */
    static TlsRefusal of(Exception failure, Certificate @Nullable [] own) {
        String text = Result.printable(Result.describe(failure));
        if (text.contains(ALERT)) {
            return new TlsRefusal(byPeer(text.substring(text.indexOf(ALERT) + ALERT.length()), own));
        }
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (cause instanceof CertificateExpiredException || cause instanceof CertificateNotYetValidException) {
                return new TlsRefusal("the peer's TLS certificate " + outOfDate(cause));
            }
        }
        if (text.contains("No name matching") || text.contains("No subject alternative")) {
            return new TlsRefusal("the peer's TLS certificate has the wrong name (" + text
                    + "); add the name that is dialled to it, or set tls.name to one that it has");
        }
        if (text.contains("PKIX path") || text.contains("Empty client certificate chain")) {
            return new TlsRefusal(
                    "the peer's TLS certificate is not trusted: no CA of this side has signed it (" + text + ")");
        }
        return new TlsRefusal("the TLS handshake failed: " + text);
    }

    private static String byPeer(String alert, Certificate @Nullable [] own) {
        try {
            requireInDate(own);
        } catch (CertificateException e) {
            return "the peer refused this side's TLS certificate, which " + outOfDate(e);
        }
        return alert.contains("certificate") || alert.contains("unknown_ca")
                ? "this side's TLS certificate is not trusted by the peer, or has the wrong name (" + alert + ")"
                : "the peer ended the TLS handshake (" + alert + ")";
    }

    static void requireInDate(Certificate @Nullable [] chain) throws CertificateException {
        if (chain != null && chain.length > 0 && chain[0] instanceof X509Certificate first) {
            first.checkValidity();
        }
    }

    static String outOfDate(Throwable cause) {
        return (cause instanceof CertificateExpiredException ? "has expired (" : "is not valid yet (")
                + cause.getMessage() + ")";
    }
}
