// run_spirv FILE: runs the copy kernel's SPIR-V on the first OpenCL device, and checks every byte of the destination.
//
// The pieces cover each alignment of both addresses, and lengths on either side of every bound in the kernel.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const size_t misalignments[] = {0, 1, 2, 3, 4, 8, 12, 15};
static const size_t group_sizes[] = {1, 32, 256};
static const size_t lengths[] = {0,    1,    3,     4,     5,     15,    16,    17,    48,    64,    80,    255,  257,
                                 1020, 1028, 1536,  1552,  2048,  4080,  4096,  4097,  4112,  12288, 12304, 16368,
                                 16384, 16400, 32768, 32771, 45072};

static void must(cl_int status, const char *step) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed with %d\n", step, status);
        exit(2);
    }
}

int main(int argc, char **argv) {
    static char code[1 << 20];
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    must(file ? CL_SUCCESS : CL_INVALID_VALUE, "opening the SPIR-V");
    size_t code_bytes = fread(code, 1, sizeof code, file);

    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    char name[256];
    must(clGetPlatformIDs(1, &platform, NULL), "finding an OpenCL runtime");
    must(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL), "finding its CPU device");
    must(clGetPlatformInfo(platform, CL_PLATFORM_VERSION, sizeof name, name, NULL), "naming it");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    must(status, "making a context");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    must(status, "making a queue");
    cl_program program = clCreateProgramWithIL(context, code, code_bytes, &status);
    must(status, "loading the SPIR-V");
    must(clBuildProgram(program, 1, &device, "", NULL, NULL), "compiling the SPIR-V");
    cl_kernel kernel = clCreateKernel(program, "copy_pieces", &status);
    must(status, "finding the kernel");

    // Each piece has a slot of its own in both buffers, with a margin that must stay as it was.
    size_t pieces = COUNT(misalignments) * COUNT(misalignments) * COUNT(lengths), slot = 45072 + 112, bytes = pieces * slot;
    unsigned char *from = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, bytes, 16);
    unsigned char *to = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, bytes, 16);
    cl_ulong(*table)[3] = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, pieces * sizeof *table, 16);
    unsigned char *expected = calloc(bytes, 1);
    must(from && to && table && expected ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY, "allocating");
    for (size_t i = 0; i < bytes; i++) from[i] = 1 + i % 251;
    for (size_t i = 0; i < pieces; i++) {
        size_t pair = i / COUNT(lengths), length = lengths[i % COUNT(lengths)];
        size_t source = i * slot + 32 + misalignments[pair % COUNT(misalignments)];
        size_t target = (pieces - 1 - i) * slot + 32 + misalignments[pair / COUNT(misalignments)];
        table[i][0] = (cl_ulong) (from + source);
        table[i][1] = (cl_ulong) (to + target);
        table[i][2] = length;
        memcpy(expected + target, from + source, length);
    }

    must(clSetKernelArgSVMPointer(kernel, 0, table), "passing the table");
    for (size_t i = 0; i < COUNT(group_sizes); i++) {
        size_t threads = pieces * group_sizes[i];
        memset(to, 0, bytes);
        must(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &threads, &group_sizes[i], 0, NULL, NULL), "launching");
        must(clFinish(queue), "running");
        if (memcmp(to, expected, bytes) != 0) {
            fprintf(stderr, "groups of %zu threads copied wrong bytes\n", group_sizes[i]);
            return 1;
        }
    }
    printf("%zu pieces are right in groups of %zu sizes, on %s\n", pieces, COUNT(group_sizes), name);
    return 0;
}
