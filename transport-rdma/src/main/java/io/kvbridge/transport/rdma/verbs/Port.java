package io.kvbridge.transport.rdma.verbs;

import io.kvbridge.bindings.generated.verbs.ibv_port_attr;
import io.kvbridge.bindings.generated.verbs.verbs_h;
import io.kvbridge.bindings.threads.Shortage;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;

/**
 * What a port said of itself at one moment.
 *
 * @param mtu as {@code enum ibv_mtu}
 * @param needsGlobalRoute whether packets must carry a global route header even within the subnet
 */
public record Port(
        int number,
        boolean active,
        String state,
        boolean ethernet,
        boolean needsGlobalRoute,
        int lid,
        int mtu,
        long maxMessageBytes,
        int gigabits,
        List<Gid> gids) {
    /** By the bit that is set in {@code active_width}. */
    private static final int[] LANES = {1, 4, 8, 12, 2};

    /** Of one lane, by the bit that is set in {@code active_speed}: SDR to NDR. */
    private static final int[] MEGABITS = {2_500, 5_000, 10_000, 10_000, 14_000, 25_000, 50_000, 100_000};

    static Port of(int number, MemorySegment attributes, List<Gid> gids, Path nicFolder) throws IOException {
        int state = ibv_port_attr.state(attributes);
        boolean ethernet = ibv_port_attr.link_layer(attributes) == verbs_h.IBV_LINK_LAYER_ETHERNET();
        return new Port(
                number,
                state == verbs_h.IBV_PORT_ACTIVE(),
                verbs_h.ibv_port_state_str(state).getString(0),
                ethernet,
                ethernet || (ibv_port_attr.flags(attributes) & verbs_h.IBV_QPF_GRH_REQUIRED()) != 0,
                Short.toUnsignedInt(ibv_port_attr.lid(attributes)),
                ibv_port_attr.active_mtu(attributes),
                Integer.toUnsignedLong(ibv_port_attr.max_msg_sz(attributes)),
                gigabits(attributes, nicFolder.resolve("ports/" + number + "/rate")),
                gids);
    }

    public static int mtuBytes(int mtu) {
        return 128 << mtu;
    }

    /** {@code active_speed} has no bit for lanes of 200 Gb/s, and says 100. Sysfs says {@code 800 Gb/sec (4X XDR)}. */
    private static int gigabits(MemorySegment attributes, Path rateFile) throws IOException {
        try {
            return (int) Double.parseDouble(Files.readString(rateFile).split(" ", 2)[0]);
        } catch (NoSuchFileException | NumberFormatException e) {
            // The attributes will have to do.
        } catch (IOException e) {
            Shortage.ruleOut(e);
        }
        return byBit(LANES, ibv_port_attr.active_width(attributes))
                * byBit(MEGABITS, ibv_port_attr.active_speed(attributes))
                / 1000;
    }

    private static int byBit(int[] values, byte bit) {
        return values[Math.min(Integer.numberOfTrailingZeros(bit), values.length - 1)];
    }
}
