/*
 * What is loaded in place of libze_loader.so.1. It links to the real loader, and has that run the double as its only
 * driver, under the validation layer. The handle lifetime check stays off: it rejects immediate command lists.
 */
#include <level_zero/zes_api.h>
#include <stdlib.h>

__attribute__((constructor)) static void choose_driver(void) {
    setenv("ZE_ENABLE_ALT_DRIVERS", DRIVER, 1);
    setenv("ZE_ENABLE_LOADER_INTERCEPT", "1", 1);
    setenv("ZE_ENABLE_VALIDATION_LAYER", "1", 1);
    setenv("ZE_ENABLE_PARAMETER_VALIDATION", "1", 1);
    setenv("KVBRIDGE_DOUBLE_MARKED", "1", 1);
}

/* Debian's loader is older than these. Its Sysman takes the core's own handles. */
ze_result_t zesInit(uint32_t flags) {
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesDriverGet(uint32_t *count, zes_driver_handle_t *drivers) {
    return zeDriverGet(count, drivers);
}

ze_result_t zesDeviceGet(zes_driver_handle_t driver, uint32_t *count, zes_device_handle_t *devices) {
    return zeDeviceGet(driver, count, devices);
}
