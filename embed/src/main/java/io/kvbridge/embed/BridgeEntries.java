package io.kvbridge.embed;

import io.kvbridge.Availability;
import io.kvbridge.Bridge;
import io.kvbridge.Series;
import io.kvbridge.Settings;
import io.kvbridge.Statistics;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Entries for a bridge's life. */
final class BridgeEntries {
    private BridgeEntries() {}

    static long availability(long settings) {
        return Handles.addJson(Stream.of(Availability.ofPaths(settings(settings)), Availability.ofGpus())
                .flatMap(List::stream)
                .map(Descriptions::availability)
                .toList());
    }

    static long bridgeStart(long json, long queue, long tag) throws IOException {
        Settings settings = settings(json);
        if (queue != 0) {
            EventQueue events = Handles.get(queue, EventQueue.class);
            settings = settings.onQuarantine(description -> events.add(tag, Handles.addText(description)));
        }
        return Handles.add(Bridge.start(settings));
    }

    static long bridgeHealthy(long bridge) {
        return bridge(bridge).healthy() ? 1 : 0;
    }

    static long bridgeStatistics(long bridge) {
        Statistics statistics = bridge(bridge).statistics();
        List<Series> all = statistics.series();
        Map<String, Double> rates = new HashMap<>();
        for (Series series : all) {
            statistics.gbPerSecond(series.peer()).ifPresent(rate -> rates.put(series.peer(), rate));
        }
        return Handles.addJson(
                Map.of("series", all.stream().map(Descriptions::series).toList(), "gbPerSecond", rates));
    }

    static long bridgeDump(long bridge) {
        return Handles.addText(bridge(bridge).dump());
    }

    static long bridgeDrain(long handle, long nanos) {
        Bridge bridge = bridge(handle);
        Duration timeout = Arguments.duration(nanos);
        return Pending.addRunning("kvbridge-drain", () -> bridge.drain(timeout));
    }

    static long bridgeClose(long handle) {
        Bridge bridge = bridge(handle);
        return Pending.addRunning("kvbridge-close", () -> {
            bridge.close();
            return bridge.healthy();
        });
    }

    static Bridge bridge(long handle) {
        return Handles.get(handle, Bridge.class);
    }

    private static Settings settings(long json) {
        Fields fields = Arguments.fields(json, "the settings");
        Settings settings = Settings.defaults();
        if (fields.has("listen")) {
            settings = settings.listen(fields.text("listen"));
        }
        if (fields.has("advertise")) {
            settings = settings.advertise(fields.text("advertise"));
        }
        if (fields.has("secret")) {
            settings = settings.secret(fields.text("secret"));
        }
        if (fields.flag("withoutSecret")) {
            settings = settings.withoutSecret();
        }
        if (fields.has("paths")) {
            settings = settings.paths(fields.texts("paths"));
        }
        if (fields.has("graceNanos")) {
            settings = settings.grace(Arguments.duration(fields.whole("graceNanos")));
        }
        if (fields.has("drainTimeoutNanos")) {
            settings = settings.drainTimeout(Arguments.duration(fields.whole("drainTimeoutNanos")));
        }
        if (fields.has("options")) {
            for (Map.Entry<String, String> option :
                    fields.textsByName("options").entrySet()) {
                settings = settings.option(option.getKey(), option.getValue());
            }
        }
        fields.refuseOthers();
        return settings;
    }
}
