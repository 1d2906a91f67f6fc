package io.kvbridge.internal.bridge;

import io.kvbridge.Bridge;
import io.kvbridge.internal.io.TlsContext;
import io.kvbridge.internal.libc.Libc;
import io.kvbridge.internal.net.NioPlatform;
import io.kvbridge.internal.value.Address;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.PathFilter;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.SettingsImpl;
import io.kvbridge.internal.value.Tuning;
import io.kvbridge.spi.TransportProvider;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.channels.ServerSocketChannel;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.ServiceLoader;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Makes a real bridge from its settings. */
public final class Startup {
    private static final int BACKLOG = 4096;

    private Startup() {}

    public static Bridge start(SettingsImpl settings) throws IOException {
        List<TransportProvider> installed = providers();
        Tuning tuning = tuning(settings, installed);
        if (allowed(settings, installed).isEmpty() && !settings.paths.equals(PathFilter.ANY)) {
            throw new IllegalArgumentException(
                    "the settings allow only " + settings.paths + ", but the paths installed are "
                            + installed.stream().map(TransportProvider::path).toList());
        }
        if (settings.secret != null && settings.secretWaived) {
            throw new IllegalArgumentException("the settings have both a secret and withoutSecret(); choose one");
        }
        if (settings.listen.isEmpty() && !settings.advertise.isEmpty()) {
            throw new IllegalArgumentException("a bridge that advertises an address must also listen");
        }
        TlsContext tls = TlsSetup.of(settings);
        Libc.link();
        Preload.run();
        List<ServerSocketChannel> servers = new ArrayList<>(Limits.ADDRESSES);
        NioPlatform platform = null;
        try {
            for (Address listen : settings.listen) {
                servers.add(bind(listen, settings));
            }
            List<Address> addresses = advertised(settings, servers);
            boolean sharesMemory = allowed(settings, installed).stream().anyMatch(TransportProvider::readsSharedMemory);
            platform = NioPlatform.start(tuning, sharesMemory, settings.callbacks);
            BridgeImpl bridge = new BridgeImpl(settings, tuning, platform, installed, addresses, tls);
            for (ServerSocketChannel server : servers) {
                platform.listen(server, bridge::accept);
            }
            return bridge;
        } catch (Throwable e) {
            for (ServerSocketChannel server : servers) {
                server.close();
            }
            if (platform != null) {
                platform.stop(settings.drainNanos);
            }
            throw e;
        }
    }

    static List<TransportProvider> providers() {
        return ServiceLoader.load(TransportProvider.class, Startup.class.getClassLoader()).stream()
                .map(ServiceLoader.Provider::get)
                .sorted(Comparator.comparing(TransportProvider::path))
                .toList();
    }

    static Tuning tuning(SettingsImpl settings, List<TransportProvider> installed) {
        return new Tuning(
                settings.options,
                installed.stream()
                        .flatMap(provider -> provider.optionNames().stream())
                        .toList());
    }

    static List<TransportProvider> allowed(SettingsImpl settings, List<TransportProvider> installed) {
        return installed.stream()
                .filter(provider -> settings.allows(provider.path()))
                .toList();
    }

    private static ServerSocketChannel bind(Address listen, SettingsImpl settings) throws IOException {
        ServerSocketChannel server = ServerSocketChannel.open();
        try {
            InetSocketAddress resolved = listen.resolve();
            if (!resolved.getAddress().isLoopbackAddress() && settings.secret == null && !settings.secretWaived) {
                throw new IllegalArgumentException("listening on " + listen
                        + " reaches beyond loopback, which needs a shared secret or an explicit opt-out");
            }
            return server.bind(resolved, BACKLOG);
        } catch (IOException e) {
            server.close();
            throw new IOException("cannot listen on " + listen + ": " + Result.describe(e), e);
        } catch (Throwable e) {
            server.close();
            throw e;
        }
    }

    /** An advertised address goes with the listener at the same position, or else with the last. */
    private static List<Address> advertised(SettingsImpl settings, List<ServerSocketChannel> servers)
            throws IOException {
        List<Address> given = settings.advertise;
        Set<Address> all = new LinkedHashSet<>();
        for (int i = 0; i < (given.isEmpty() ? servers.size() : given.size()); i++) {
            int listener = Math.min(i, servers.size() - 1);
            all.add(advertised(
                    settings.listen.get(listener), given.isEmpty() ? null : given.get(i), servers.get(listener)));
        }
        return List.copyOf(all);
    }

    private static Address advertised(Address listen, @Nullable Address advertise, ServerSocketChannel server)
            throws IOException {
        InetSocketAddress bound = (InetSocketAddress) server.getLocalAddress();
        if (advertise != null) {
            return advertise.port() == 0 ? new Address(advertise.host(), bound.getPort()) : advertise;
        }
        if (!bound.getAddress().isAnyLocalAddress()) {
            return new Address(listen.host(), bound.getPort());
        }
        try {
            return new Address(InetAddress.getLocalHost().getHostName(), bound.getPort());
        } catch (UnknownHostException e) {
            throw new IOException(
                    "peers cannot dial " + listen
                            + " and this host's name does not resolve; set Settings.advertise, or --advertise",
                    e);
        }
    }
}
