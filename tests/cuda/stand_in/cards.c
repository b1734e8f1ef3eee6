// The cards, their driver and their contexts, as CUDA's driver and runtime APIs show them.
//
// STAND_IN_CARDS lists models, such as "P400,H100", and STAND_IN_DRIVER is the driver's CUDA
// version, such as 13000. CUDA_VISIBLE_DEVICES is honoured.

#include <dlfcn.h>
#include <driver_types.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"

enum { MAX_CARDS = 8, RUNTIME = 13000, OLDEST_KERNELS = 75 };

typedef struct {
  const char *name;
  int capability, multiprocessors, threads, shared_kib;
} Model;

static const Model MODELS[] = {
    {"H100", 90, 132, 2048, 227}, {"A100", 80, 108, 2048, 163}, {"T4", 75, 40, 1024, 64},
    {"V100", 70, 80, 2048, 96},   {"P400", 61, 2, 2048, 48},
};

static const Model *cards[MAX_CARDS];
static int card_count, driver = RUNTIME, has_context[MAX_CARDS];
static __thread int current, last_error;

__attribute__((constructor)) static void plug_in(void) {
  const char *names = getenv("STAND_IN_CARDS"), *visible = getenv("CUDA_VISIBLE_DEVICES");
  const Model *installed[MAX_CARDS];
  int count = 0;
  for (char *rest = strdup(names ? names : ""), *name; (name = strsep(&rest, ","));)
    for (size_t at = 0; at < sizeof MODELS / sizeof *MODELS; at++)
      if (strcmp(name, MODELS[at].name) == 0 && count < MAX_CARDS) installed[count++] = &MODELS[at];
  for (char *rest = strdup(visible ? visible : "0,1,2,3,4,5,6,7"), *id; (id = strsep(&rest, ","));)
    if (*id && (unsigned)atoi(id) < (unsigned)count && card_count < MAX_CARDS)
      cards[card_count++] = installed[atoi(id)];
  if (getenv("STAND_IN_DRIVER")) driver = atoi(getenv("STAND_IN_DRIVER"));
}

int capability(void) { return cards[current]->capability; }

// Compiles a kernel with the real NVRTC, which needs no GPU, as cuDNN would at this point.
static void try_nvrtc(const char *path) {
  void *nvrtc = dlopen(path, RTLD_LAZY), *program;
  int (*create)(void **, const char *, const char *, int, void *, void *) =
      dlsym(nvrtc, "nvrtcCreateProgram");
  int (*compile)(void *, int, void *) = dlsym(nvrtc, "nvrtcCompileProgram");
  create(&program, "__global__ void nothing() {}", "nothing.cu", 0, NULL, NULL);
  record("nvrtc\t%d", compile(program, 0, NULL));
}

// The runtime makes a context at the first call that needs one.
void use_context(void) {
  if (has_context[current]) return;
  has_context[current] = 1;
  record("context\t%d", current);
  if (getenv("STAND_IN_NVRTC")) try_nvrtc(getenv("STAND_IN_NVRTC"));
}

int launch(void) {
  use_context();
  count_launch();
  if (capability() >= OLDEST_KERNELS) return cudaSuccess;
  return last_error = cudaErrorNoKernelImageForDevice;
}

static struct cudaDeviceProp properties(int index) {
  const Model *model = cards[index];
  struct cudaDeviceProp found = {0};
  snprintf(found.name, sizeof found.name, "stand-in %s", model->name);
  found.major = model->capability / 10;
  found.minor = model->capability % 10;
  found.multiProcessorCount = model->multiprocessors;
  found.maxThreadsPerMultiProcessor = model->threads;
  found.maxBlocksPerMultiProcessor = model->threads / 64;
  found.sharedMemPerBlock = 48 << 10;
  found.sharedMemPerBlockOptin = found.sharedMemPerMultiprocessor = model->shared_kib << 10;
  found.regsPerBlock = found.regsPerMultiprocessor = 1 << 16;
  found.warpSize = 32;
  found.maxThreadsPerBlock = found.maxThreadsDim[0] = found.maxThreadsDim[1] = 1024;
  found.maxThreadsDim[2] = 64;
  found.maxGridSize[0] = 0x7fffffff;
  found.maxGridSize[1] = found.maxGridSize[2] = 0xffff;
  found.totalGlobalMem = (size_t)16 << 30;
  return found;
}

// The runtime API.

int cudaGetDeviceCount(int *count) {
  *count = card_count;
  if (driver / 1000 < RUNTIME / 1000) return cudaErrorInsufficientDriver;
  return card_count ? cudaSuccess : cudaErrorNoDevice;
}

int cudaGetDeviceProperties(struct cudaDeviceProp *found, int index) {
  *found = properties(index);
  return cudaSuccess;
}

int cudaDeviceGetAttribute(int *value, int attribute, int index) {
  struct cudaDeviceProp card = properties(index);
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor: *value = card.major; break;
    case cudaDevAttrComputeCapabilityMinor: *value = card.minor; break;
    case cudaDevAttrMultiProcessorCount: *value = card.multiProcessorCount; break;
    case cudaDevAttrMaxThreadsPerBlock: *value = card.maxThreadsPerBlock; break;
    case cudaDevAttrMaxGridDimX: *value = card.maxGridSize[0]; break;
    case cudaDevAttrMaxSharedMemoryPerBlock: *value = card.sharedMemPerBlock; break;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: *value = card.sharedMemPerBlockOptin; break;
    default:
      fprintf(stderr, "the stand-in lacks device attribute %d\n", attribute);
      return cudaErrorInvalidValue;
  }
  return cudaSuccess;
}

int cudaSetDevice(int index) {
  if (index < 0 || index >= card_count) return cudaErrorInvalidDevice;
  current = index;
  use_context();
  return cudaSuccess;
}

int cudaGetDevice(int *index) { return *index = current, cudaSuccess; }
int cudaDriverGetVersion(int *version) { return *version = driver, cudaSuccess; }
int cudaRuntimeGetVersion(int *version) { return *version = RUNTIME, cudaSuccess; }
int cudaPeekAtLastError(void) { return last_error; }

int cudaGetLastError(void) {
  int error = last_error;
  last_error = cudaSuccess;
  return error;
}

// The driver API, whose status codes and attribute numbers are the runtime's.

int cuInit(void) { return card_count ? cudaSuccess : cudaErrorNoDevice; }
int cuDriverGetVersion(int *version) { return cudaDriverGetVersion(version); }
int cuDeviceGetCount(int *count) { return *count = card_count, cudaSuccess; }
int cuDeviceGet(int *device, int index) { return *device = index, cudaSuccess; }
int cuGetErrorName(int error, const char **name) { return *name = "an error", cudaSuccess; }
int cuGetErrorString(int error, const char **text) { return cuGetErrorName(error, text); }
int cuCtxGetCurrent(void **context) { return *context = has_context[current] ? cards : NULL, 0; }

int cuDeviceGetAttribute(int *value, int attribute, int index) {
  return cudaDeviceGetAttribute(value, attribute, index);
}

int cuDeviceGetName(char *name, int size, int index) {
  snprintf(name, size, "%s", properties(index).name);
  return cudaSuccess;
}

int cuDevicePrimaryCtxGetState(int index, unsigned *flags, int *active) {
  *flags = 0;
  *active = has_context[index];
  return cudaSuccess;
}

int cuDevicePrimaryCtxRetain(void **context, int index) {
  *context = cards;
  return cudaSetDevice(index);
}

SUCCEEDS(cuCtxSetCurrent)
