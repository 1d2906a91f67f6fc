package io.kvbridge.internal.engine;

import io.kvbridge.Bridge;
import io.kvbridge.internal.net.NioPlatform;
import io.kvbridge.internal.value.Address;
import io.kvbridge.internal.value.PathFilter;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.Setup;
import io.kvbridge.internal.value.Tuning;
import io.kvbridge.spi.TransportProvider;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.channels.ServerSocketChannel;
import java.util.Comparator;
import java.util.List;
import java.util.ServiceLoader;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Makes a real bridge from its settings. */
public final class Startup {
    private static final int BACKLOG = 4096;

    private Startup() {}

    public static Bridge start(Setup setup) throws IOException {
        List<TransportProvider> installed = providers();
        Tuning tuning = tuning(setup, installed);
        List<TransportProvider> allowed = allowed(setup, installed);
        if (allowed.isEmpty() && !setup.paths.equals(PathFilter.ANY)) {
            throw new IllegalArgumentException(
                    "the settings allow only " + setup.paths + ", but the paths installed are "
                            + installed.stream().map(TransportProvider::path).toList());
        }
        if (setup.secret != null && setup.secretWaived) {
            throw new IllegalArgumentException("the settings have both a secret and withoutSecret(); choose one");
        }
        Address listen = setup.listen;
        if (listen == null && setup.advertise != null) {
            throw new IllegalArgumentException("a bridge that advertises an address must also listen");
        }
        ServerSocketChannel server = listen == null ? null : bind(listen, setup);
        try {
            Address address = listen == null || server == null ? null : advertised(listen, setup.advertise, server);
            NioPlatform platform = new NioPlatform(tuning, setup.callbacks);
            Engine engine = new Engine(setup, tuning, platform, allowed, address);
            if (server != null) {
                platform.listen(server, engine::accept);
            }
            return new BridgeImpl(engine, () -> platform.stop(Math.max(setup.drainNanos, TimeUnit.SECONDS.toNanos(1))));
        } catch (IOException | RuntimeException e) {
            if (server != null) {
                server.close();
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

    static Tuning tuning(Setup setup, List<TransportProvider> installed) {
        return new Tuning(
                setup.options,
                installed.stream()
                        .flatMap(provider -> provider.optionNames().stream())
                        .toList());
    }

    static List<TransportProvider> allowed(Setup setup, List<TransportProvider> installed) {
        return installed.stream()
                .filter(provider -> setup.paths.allows(provider.path()))
                .toList();
    }

    private static ServerSocketChannel bind(Address listen, Setup setup) throws IOException {
        ServerSocketChannel server = ServerSocketChannel.open();
        try {
            InetSocketAddress resolved = listen.resolve();
            if (!resolved.getAddress().isLoopbackAddress() && setup.secret == null && !setup.secretWaived) {
                throw new IllegalArgumentException("listening on " + listen
                        + " reaches beyond loopback, which needs a shared secret or an explicit opt-out");
            }
            return server.bind(resolved, BACKLOG);
        } catch (IOException e) {
            server.close();
            throw new IOException("cannot listen on " + listen + ": " + Result.describe(e), e);
        } catch (RuntimeException e) {
            server.close();
            throw e;
        }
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
                    "peers cannot dial " + listen + " and this host's name does not resolve; advertise an address", e);
        }
    }
}
