/* The part of the CUDA driver API that kvbridge calls; symbols.txt lists it. */
#include <cuda.h>
