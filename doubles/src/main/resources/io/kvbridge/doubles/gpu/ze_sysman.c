/* The little of Sysman that tells a device's free memory. A device's handle stands for its one memory module too. */
#include "device.h"

#include <level_zero/zes_ddi.h>

int ordinal(ze_device_handle_t device);

static ze_result_t pci_properties(zes_device_handle_t device, zes_pci_properties_t *properties) {
    if (properties->stype != ZES_STRUCTURE_TYPE_PCI_PROPERTIES) return ZE_RESULT_ERROR_INVALID_ENUMERATION;
    properties->address = (zes_pci_address_t) {.bus = 0xf0 + ordinal(device)};
    return ZE_RESULT_SUCCESS;
}

static ze_result_t memory_modules(zes_device_handle_t device, uint32_t *count, zes_mem_handle_t *modules) {
    if (modules) modules[0] = (zes_mem_handle_t) device;
    *count = 1;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t memory_state(zes_mem_handle_t module, zes_mem_state_t *state) {
    LOCKED;
    if (state->stype != ZES_STRUCTURE_TYPE_MEM_STATE) return ZE_RESULT_ERROR_INVALID_ENUMERATION;
    state->free = knobs.memory_bytes - allocated_bytes(ordinal((ze_device_handle_t) module));
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesGetDeviceProcAddrTable(ze_api_version_t version, zes_device_dditable_t *table) {
    *table = (zes_device_dditable_t) {.pfnPciGetProperties = pci_properties, .pfnEnumMemoryModules = memory_modules};
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesGetMemoryProcAddrTable(ze_api_version_t version, zes_memory_dditable_t *table) {
    *table = (zes_memory_dditable_t) {.pfnGetState = memory_state};
    return ZE_RESULT_SUCCESS;
}
