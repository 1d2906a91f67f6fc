// NIXL's own header, from src/bindings/rust in its source tree.
#include <wrapper.h>
