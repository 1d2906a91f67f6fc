import org.jspecify.annotations.NullMarked;

/** Machine profiles and the qualification runner. It serves the {@code kvbridge} command, and is not API. */
@NullMarked
module io.kvbridge.hwprofiles {
    requires io.kvbridge;
    requires io.kvbridge.conformance;
    requires transitive io.kvbridge.experts;
    requires io.kvbridge.gpu;
    requires io.kvbridge.store;
    requires transitive tools.jackson.databind;

    exports io.kvbridge.hwprofiles to
            io.kvbridge.cli;
    exports io.kvbridge.hwprofiles.fleet to
            io.kvbridge.cli,
            tools.jackson.databind;
    exports io.kvbridge.hwprofiles.process to
            io.kvbridge.cli,
            tools.jackson.databind;
    exports io.kvbridge.hwprofiles.profile to
            io.kvbridge.cli,
            tools.jackson.databind;
    exports io.kvbridge.hwprofiles.report to
            io.kvbridge.cli,
            tools.jackson.databind;
    exports io.kvbridge.hwprofiles.worker to
            io.kvbridge.cli,
            tools.jackson.databind;
}
