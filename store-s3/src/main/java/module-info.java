import org.jspecify.annotations.NullMarked;

/** A tier of the store in S3, or in a server that speaks its protocol. */
@NullMarked
module io.kvbridge.store.s3 {
    requires transitive io.kvbridge.store;
    // The SDK's jars are automatic modules, and so do not say what they need of the JDK.
    requires java.logging;
    requires java.xml;
    requires org.slf4j;
    requires software.amazon.awssdk.auth;
    requires software.amazon.awssdk.awscore;
    requires software.amazon.awssdk.core;
    requires software.amazon.awssdk.http;
    requires software.amazon.awssdk.http.urlconnection;
    requires software.amazon.awssdk.identity.spi;
    requires software.amazon.awssdk.regions;
    requires software.amazon.awssdk.services.s3;
    requires software.amazon.awssdk.utils;

    exports io.kvbridge.store.s3;
}
