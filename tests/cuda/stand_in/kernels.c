// Launches, streams and cuBLAS. A launch is counted, and computes nothing.
//
// A function that the stand-in lacks reaches the real library, which fails for want of a driver.

#include <driver_types.h>
#include <string.h>

#include "stand_in.h"

#define LAUNCHES(name) \
  int name() { return launch(); }
#define WAITS(name) \
  int name() { return count_wait(#name), cudaSuccess; }
#define CREATES(name) \
  int name(void **handle) { return use_context(), *handle = handle_for_all, cudaSuccess; }
#define UNSUPPORTED(name) \
  int name() { return cudaErrorNotSupported; }

static char handle_for_all[8];

// What nvcc generates around each kernel.
void *__cudaRegisterFatBinary(void) { return handle_for_all; }
SUCCEEDS(__cudaRegisterFatBinaryEnd)
SUCCEEDS(__cudaUnregisterFatBinary)
SUCCEEDS(__cudaRegisterFunction)
SUCCEEDS(__cudaRegisterVar)
SUCCEEDS(__cudaPushCallConfiguration)
SUCCEEDS(__cudaPopCallConfiguration)
CREATES(__cudaGetKernel)
LAUNCHES(__cudaLaunchKernel)
LAUNCHES(cudaLaunchKernel)
LAUNCHES(cudaLaunchKernelExC)
SUCCEEDS(cudaFuncSetAttribute)

int cudaFuncGetAttributes(struct cudaFuncAttributes *found) {
  memset(found, 0, sizeof *found);
  found->maxThreadsPerBlock = 1024;
  found->ptxVersion = found->binaryVersion = capability();
  return cudaSuccess;
}

int cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks) { return *blocks = 2, 0; }

// Kernels that libtorch compiles at run time.
CREATES(cuModuleLoadData)
CREATES(cuModuleGetFunction)
LAUNCHES(cuLaunchKernel)
// NVRTC asks for the driver's cache of compiled code, and does without.
UNSUPPORTED(cuGetExportTable)
// libcaffe2_nvrtc does not load without these.
UNSUPPORTED(cuFuncGetAttribute)
UNSUPPORTED(cuFuncSetAttribute)
UNSUPPORTED(cuFuncSetCacheConfig)
UNSUPPORTED(cuLaunchCooperativeKernel)
UNSUPPORTED(cuLinkAddData_v2)
UNSUPPORTED(cuLinkComplete)
UNSUPPORTED(cuLinkCreate_v2)
UNSUPPORTED(cuModuleLoad)
UNSUPPORTED(cuModuleLoadDataEx)
UNSUPPORTED(cuModuleUnload)
UNSUPPORTED(cuOccupancyMaxActiveBlocksPerMultiprocessor)
UNSUPPORTED(cuPointerGetAttribute)
UNSUPPORTED(cuTensorMapEncodeTiled)

// Streams and events.
WAITS(cudaDeviceSynchronize)
WAITS(cudaStreamSynchronize)
WAITS(cudaEventSynchronize)
CREATES(cudaStreamCreateWithPriority)
CREATES(cudaEventCreateWithFlags)
SUCCEEDS(cudaEventDestroy)
SUCCEEDS(cudaEventQuery)
SUCCEEDS(cudaEventRecord)
SUCCEEDS(cudaEventRecordWithFlags)
SUCCEEDS(cudaStreamWaitEvent)
SUCCEEDS(cudaThreadExchangeStreamCaptureMode)
int cudaDeviceGetStreamPriorityRange(int *least, int *most) { return *least = 0, *most = -5, 0; }
int cudaStreamIsCapturing(void *stream, int *status) { return *status = 0, cudaSuccess; }
int cudaStreamGetCaptureInfo(void *stream, int *status) { return *status = 0, cudaSuccess; }

// cuBLAS. Its descriptors are host objects, which the real library keeps.
CREATES(cublasCreate_v2)
SUCCEEDS(cublasDestroy_v2)
SUCCEEDS(cublasSetMathMode)
SUCCEEDS(cublasSetPointerMode_v2)
SUCCEEDS(cublasSetStream_v2)
SUCCEEDS(cublasSetWorkspace_v2)
int cublasGetMathMode(void *handle, int *mode) { return *mode = 0, 0; }
int cublasGetPointerMode_v2(void *handle, int *mode) { return *mode = 0, 0; }
LAUNCHES(cublasDotEx)
LAUNCHES(cublasSdot_v2)
LAUNCHES(cublasSgemv_v2)
LAUNCHES(cublasDgemv_v2)
LAUNCHES(cublasSgemm_v2)
LAUNCHES(cublasDgemm_v2)
LAUNCHES(cublasSgemmEx)
LAUNCHES(cublasGemmEx)
LAUNCHES(cublasSgemmStridedBatched)
LAUNCHES(cublasDgemmStridedBatched)
LAUNCHES(cublasGemmStridedBatchedEx)
LAUNCHES(cublasLtMatmul)

int cublasLtMatmulAlgoGetHeuristic(void *handle, void *product, void *a, void *b, void *c, void *d,
                                   void *preference, int wanted, void *results, int *found) {
  *found = 1;
  return 0;
}
