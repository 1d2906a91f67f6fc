package io.kvbridge.transport.rdma;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.transport.rdma.verbs.Nic;
import io.kvbridge.transport.rdma.verbs.Port;
import io.kvbridge.transport.rdma.verbs.Verbs;
import io.kvbridge.transport.rdma.verbs.VerbsException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The devices that a bridge has open, and which of their ports can be used now. */
final class Fabric implements AutoCloseable {
    static final Shortage.Step<Fabric, RuntimeException> CLOSE = Fabric::close;
    private static final Logger LOG = LoggerFactory.getLogger(Fabric.class);

    /** Only ports that can be used count: mlx5 also shows one for each port of its embedded switch. */
    static final int MAX_RAILS = 64;

    /** A key counts devices in one byte. Hosts with virtual functions can show more, and each registers every pool. */
    private static final int MAX_DEVICES = 255;

    private final RdmaOptions options;
    private final List<Nic> nics = new ArrayList<>();
    private final List<String> passedOver = new ArrayList<>();

    /**
     * The ports at one moment.
     *
     * @param unusable each port that is no rail, and why
     */
    record Survey(List<Rail> rails, List<String> unusable) {
        List<Rail> requireRails() throws IOException {
            if (rails.isEmpty()) {
                throw new IOException("no RDMA port can be used: " + String.join(", ", unusable));
            }
            if (rails.size() > MAX_RAILS) {
                throw new IOException("there are " + rails.size() + " usable RDMA ports, and a bridge takes at most "
                        + MAX_RAILS + "; name those to use in rdma.devices");
            }
            return rails;
        }
    }

    /** Devices whose ports are down are opened too, so that pools are registered there when they come up. */
    Fabric(Verbs verbs, RdmaOptions options) throws IOException {
        this.options = options;
        try {
            verbs.open(options::wants, nics, passedOver::add);
            Optional<String> refusal = refusal();
            if (refusal.isPresent()) {
                throw new UnavailableException(refusal.get());
            }
            survey().requireRails();
        } catch (IOException | RuntimeException | Error e) {
            Shortage.outlast(this, CLOSE);
            throw e;
        }
    }

    List<Nic> nics() {
        return nics;
    }

    /** Asks the devices. It may block, and throws if a shortage would have hidden a port. */
    Survey survey() throws IOException {
        Survey survey = new Survey(new ArrayList<>(), new ArrayList<>());
        for (Nic nic : nics) {
            try {
                if (nic.dead()) {
                    survey.unusable.add(nic.name() + " has had a fatal error");
                    continue;
                }
                for (Port port : nic.ports()) {
                    if (options.wants(nic.name(), port.number())) {
                        classify(nic, port, survey);
                    }
                }
            } catch (VerbsException e) {
                if (e.shortage()) {
                    throw e;
                }
                survey.unusable.add(nic.name() + ": " + e.getMessage());
            }
        }
        return survey;
    }

    String description() throws IOException {
        Survey survey = survey();
        List<String> unused =
                Stream.concat(survey.unusable.stream(), passedOver.stream()).toList();
        return survey.rails.stream().map(Rail::description).collect(Collectors.joining(", "))
                + (unused.isEmpty() ? "" : "; not used: " + String.join(", ", unused));
    }

    @Override
    public void close() {
        for (Nic nic : nics) {
            try {
                nic.close();
            } catch (VerbsException e) {
                LOG.warn("{} stays open: {}", nic.name(), e.getMessage());
            }
        }
    }

    private Optional<String> refusal() {
        String others = passedOver.isEmpty() ? "" : " (" + String.join(", ", passedOver) + ")";
        for (String entry : options.devices) {
            if (ports().noneMatch(port ->
                    port.equals(entry) || RdmaOptions.deviceOf(port).equals(entry))) {
                return Optional.of("rdma.devices names " + entry
                        + ", which is no RDMA device or port that can be opened here" + others);
            }
        }
        if (nics.isEmpty()) {
            return Optional.of("no RDMA device was found" + others + "; load the NIC's driver and ib_uverbs, install"
                    + " ibverbs-providers, and give a container /dev/infiniband");
        }
        if (nics.size() > MAX_DEVICES) {
            return Optional.of(
                    "there are more than " + MAX_DEVICES + " RDMA devices; name those to use in rdma.devices");
        }
        return Optional.empty();
    }

    private Stream<String> ports() {
        return nics.stream()
                .flatMap(nic ->
                        IntStream.rangeClosed(1, nic.limits().ports()).mapToObj(port -> nic.name() + ":" + port));
    }

    private void classify(Nic nic, Port port, Survey survey) throws IOException {
        String name = nic.name() + ":" + port.number();
        Optional<GidChoice> gid = GidChoice.among(port.gids(), options);
        if (!port.active()) {
            survey.unusable.add(name + " is " + port.state());
        } else if (gid.isEmpty()) {
            survey.unusable.add(
                    name + " has no GID that fits rdma.gid-index, rdma.gid-type, rdma.address-family and rdma.subnet");
        } else {
            int mtu = port.mtu();
            while (Port.mtuBytes(mtu) > options.mtuBytes) {
                mtu--;
            }
            RailAddress endpoint = new RailAddress(
                    name,
                    nics.indexOf(nic),
                    gid.get().gid(),
                    gid.get().prefixBits(),
                    port.lid(),
                    port.needsGlobalRoute(),
                    mtu,
                    port.gigabits(),
                    nic.limits().readsServed());
            survey.rails.add(new Rail(nic, port.number(), port.maxMessageBytes(), endpoint));
        }
    }
}
