/*
 * What is loaded in place of libze_loader.so.1. It links to the real loader, and has that run the double as its only
 * driver, under the validation layer. The handle lifetime check stays off: it rejects immediate command lists.
 */
#include <stdlib.h>

__attribute__((constructor)) static void choose_driver(void) {
    setenv("ZE_ENABLE_ALT_DRIVERS", DRIVER, 1);
    setenv("ZE_ENABLE_LOADER_INTERCEPT", "1", 1);
    setenv("ZE_ENABLE_VALIDATION_LAYER", "1", 1);
    setenv("ZE_ENABLE_PARAMETER_VALIDATION", "1", 1);
    setenv("KVBRIDGE_DOUBLE_MARKED", "1", 1);
}
