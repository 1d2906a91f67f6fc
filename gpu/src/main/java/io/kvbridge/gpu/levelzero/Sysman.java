package io.kvbridge.gpu.levelzero;

import static io.kvbridge.bindings.generated.ze.ze_h.*;
import static io.kvbridge.gpu.levelzero.LevelZero.check;
import static io.kvbridge.gpu.levelzero.LevelZero.handles;

import io.kvbridge.bindings.generated.ze._zes_mem_state_t;
import io.kvbridge.bindings.generated.ze._zes_pci_address_t;
import io.kvbridge.bindings.generated.ze._zes_pci_properties_t;
import io.kvbridge.bindings.generated.ze.ze_h;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.OptionalLong;

/** Level Zero's management interface, which alone sees other processes' memory. It has handles of its own. */
final class Sysman {
    static final String INIT = "zesInit";

    private Sysman() {}

    static OptionalLong freeBytes(String pciAddress) throws IOException {
        check(zesInit(0), INIT);
        for (MemorySegment driver : handles("zesDriverGet", ze_h::zesDriverGet)) {
            for (MemorySegment device : handles("zesDeviceGet", (count, all) -> zesDeviceGet(driver, count, all))) {
                if (pciAddress(device).equals(pciAddress)) {
                    return freeBytes(device);
                }
            }
        }
        return OptionalLong.empty();
    }

    private static OptionalLong freeBytes(MemorySegment device) throws IOException {
        List<MemorySegment> modules =
                handles("zesDeviceEnumMemoryModules", (count, all) -> zesDeviceEnumMemoryModules(device, count, all));
        long free = 0;
        for (MemorySegment module : modules) {
            MemorySegment state = _zes_mem_state_t.allocate(Arena.ofAuto());
            _zes_mem_state_t.stype(state, ZES_STRUCTURE_TYPE_MEM_STATE());
            check(zesMemoryGetState(module, state), "zesMemoryGetState");
            free += _zes_mem_state_t.free(state);
        }
        return modules.isEmpty() ? OptionalLong.empty() : OptionalLong.of(free);
    }

    private static String pciAddress(MemorySegment device) throws IOException {
        MemorySegment properties = _zes_pci_properties_t.allocate(Arena.ofAuto());
        _zes_pci_properties_t.stype(properties, ZES_STRUCTURE_TYPE_PCI_PROPERTIES());
        check(zesDevicePciGetProperties(device, properties), "zesDevicePciGetProperties");
        MemorySegment address = _zes_pci_properties_t.address(properties);
        return ZeDevice.PCI_ADDRESS.formatted(
                _zes_pci_address_t.domain(address),
                _zes_pci_address_t.bus(address),
                _zes_pci_address_t.device(address),
                _zes_pci_address_t.function(address));
    }
}
