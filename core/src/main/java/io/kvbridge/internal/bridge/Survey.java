package io.kvbridge.internal.bridge;

import io.kvbridge.Availability;
import io.kvbridge.UnavailableException;
import io.kvbridge.internal.device.OpenGpu;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.SettingsImpl;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.DeviceProvider;
import io.kvbridge.spi.Transport;
import io.kvbridge.spi.TransportProvider;
import java.io.IOException;
import java.util.List;

/** What {@link Availability} reports: each provider really started, and closed again. */
public record Survey(String name, boolean available, String reason, boolean simulated) implements Availability {
    public static List<Availability> paths(SettingsImpl settings) {
        List<TransportProvider> installed = Startup.providers();
        Startup.tuning(settings, installed);
        return Startup.allowed(settings, installed).stream()
                .map(provider -> path(provider, settings))
                .toList();
    }

    public static List<Availability> gpus() {
        return OpenGpu.providers().stream().map(Survey::gpu).toList();
    }

    private static Availability path(TransportProvider provider, SettingsImpl settings) {
        try (Transport transport = provider.start(settings.options)) {
            return new Survey(provider.path(), true, transport.description(), transport.simulated());
        } catch (IOException e) {
            return new Survey(provider.path(), false, Result.describe(e), false);
        }
    }

    private static Availability gpu(DeviceProvider provider) {
        try (Device first = provider.open(0)) {
            String found =
                    provider.count() + " found; device 0 is " + first.identity().get("name");
            return new Survey(provider.kind(), true, found, first.simulated());
        } catch (UnavailableException e) {
            return new Survey(provider.kind(), false, Result.describe(e), false);
        }
    }
}
