/* Devices and their memory, for the samples that run on a GPU. Your program calls HIP or CUDA directly. This
 * looks up the runtime that gemmlt loaded, so that the sample builds with neither, and counts the host as one
 * device. */
#ifndef GEMMLT_DEVICES_H
#define GEMMLT_DEVICES_H

#include <dlfcn.h>

#include "sample.h"

static gemmltBackend_t backend;
static void* runtime;

static inline void succeed(const char* name, int error) {
  if (error == 0) return;
  fprintf(stderr, "%s failed with error %d\n", name, error);
  exit(EXIT_FAILURE);
}

#define CALL(name, parameters, arguments)                      \
  do {                                                         \
    int(*function) parameters; /* NOLINT */                    \
    void* address = dlsym(runtime, name);                      \
    memcpy((void*)&function, (void*)&address, sizeof address); \
    succeed(name, function arguments);                         \
  } while (0)

/* Finds the back end that gemmltCreate takes here, and counts its devices. */
static inline int countDevices(void) {
  gemmltHandle_t handle;
  check(gemmltCreate(&handle));
  check(gemmltGetBackend(handle, &backend));
  check(gemmltDestroy(handle));

  int count = 1;
  if (backend == GEMMLT_BACKEND_CUDA) {
    runtime = dlopen("libcuda.so.1", RTLD_NOW);
    CALL("cuDeviceGetCount", (int*), (&count));
  } else if (backend == GEMMLT_BACKEND_HIP) {
    const char* names[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"};
    for (int i = 0; i < 3 && runtime == NULL; ++i) runtime = dlopen(names[i], RTLD_NOW | RTLD_NOLOAD);
    CALL("hipGetDeviceCount", (int*), (&count));
  }
  return count;
}

/* hipSetDevice, or what cudaSetDevice does. */
static inline void setDevice(int device) {
  if (backend == GEMMLT_BACKEND_HIP) CALL("hipSetDevice", (int), (device));
  if (backend != GEMMLT_BACKEND_CUDA) return;
  void* context;
  CALL("cuDeviceGet", (int*, int), (&device, device));
  CALL("cuDevicePrimaryCtxRetain", (void**, int), (&context, device));
  CALL("cuCtxSetCurrent", (void*), (context));
}

static inline void* allocate(size_t bytes) {
  if (backend == GEMMLT_BACKEND_HOST) return malloc(bytes);
  void* memory;
  CALL(backend == GEMMLT_BACKEND_HIP ? "hipMalloc" : "cuMemAlloc_v2", (void**, size_t), (&memory, bytes));
  return memory;
}

static inline void release(void* memory) {
  if (backend == GEMMLT_BACKEND_HOST) {
    free(memory);
  } else {
    CALL(backend == GEMMLT_BACKEND_HIP ? "hipFree" : "cuMemFree_v2", (void*), (memory));
  }
}

/* In either direction, after the work in the current device's default stream. */
static inline void copy(void* to, const void* from, size_t bytes) {
  const int hipMemcpyDefault = 4;
  if (backend == GEMMLT_BACKEND_HOST) memcpy(to, from, bytes);
  if (backend == GEMMLT_BACKEND_CUDA) CALL("cuMemcpy", (void*, const void*, size_t), (to, from, bytes));
  if (backend == GEMMLT_BACKEND_HIP)
    CALL("hipMemcpy", (void*, const void*, size_t, int), (to, from, bytes, hipMemcpyDefault));
}

#endif
