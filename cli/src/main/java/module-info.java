import org.jspecify.annotations.NullMarked;

/** The {@code kvbridge} command. It has no API; it is open so that picocli and Jackson can reach its fields. */
@NullMarked
open module io.kvbridge.cli {
    requires ch.qos.logback.classic;
    requires ch.qos.logback.core;
    requires de.siegmar.fastcsv;
    requires info.picocli;
    requires io.kvbridge;
    requires io.kvbridge.conformance;
    requires io.kvbridge.hwprofiles;
    requires io.kvbridge.kv;
    requires io.kvbridge.micrometer;
    requires io.kvbridge.store;
    requires io.kvbridge.store.etcd;
    requires io.kvbridge.store.s3;
    requires jdk.httpserver;
    requires jdk.management;
    requires micrometer.core;
    requires micrometer.registry.prometheus;
    requires org.slf4j;
    requires tools.jackson.databind;

    provides ch.qos.logback.classic.spi.Configurator with
            io.kvbridge.cli.Logging;
}
