// Device memory is address space that nothing may touch, so host code that reads it crashes.
// What is copied into it is dropped, and what is copied out of it is made up.
//
// STAND_IN_MEMORY limits how many bytes can be allocated.

#include <driver_types.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "stand_in.h"

static const size_t SPACE = (size_t)1 << 38;
static char *space;
static _Atomic size_t used;
static __thread unsigned char one[8];
static __thread size_t float_size;

__attribute__((constructor)) static void reserve(void) {
  space = mmap(NULL, SPACE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static int is_on_device(const void *pointer) { return (size_t)((char *)pointer - space) < SPACE; }

static size_t capacity(void) {
  const char *limit = getenv("STAND_IN_MEMORY");
  return limit ? strtoull(limit, NULL, 10) : SPACE;
}

int cudaMalloc(void **pointer, size_t size) {
  use_context();
  size = (size + 511) / 512 * 512;
  if (used + size > capacity()) return cudaErrorMemoryAllocation;
  *pointer = space + (used += size) - size;
  return cudaSuccess;
}

int cudaFree(void) { return count_wait("cudaFree"), cudaSuccess; }

int cudaMemGetInfo(size_t *free, size_t *total) {
  use_context();
  *total = capacity();
  *free = *total - used;
  return cudaSuccess;
}

int cudaHostAlloc(void **pointer, size_t size) {
  use_context();
  return posix_memalign(pointer, 512, size) ? cudaErrorMemoryAllocation : cudaSuccess;
}

int cudaFreeHost(void *pointer) { return free(pointer), cudaSuccess; }

int cudaPointerGetAttributes(struct cudaPointerAttributes *found, const void *pointer) {
  memset(found, 0, sizeof *found);
  found->type = is_on_device(pointer) ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
  return cudaSuccess;
}

void expect_floats(const void *value, size_t size) {
  memcpy(one, value, size);
  float_size = size;
}

// Integers are 0, which is always a valid index. Floats are 0 or 1, which are valid as a
// probability, a flag, a label or a loss; so nothing diverges, and something seems to be learnt.
static void make_up(char *host, size_t size) {
  static uint32_t state = 1;
  memset(host, 0, size);
  for (size_t at = 0; float_size && at + float_size <= size; at += float_size) {
    state = state * 1664525 + 1013904223;
    if (state >> 30) memcpy(host + at, one, float_size);
  }
  float_size = 0;
}

int cudaMemcpyAsync(void *to, const void *from, size_t size) {
  use_context();
  count_launch();
  if (!is_on_device(to)) {
    count_wait("a copy to the host");
    make_up(to, size);
  }
  return cudaSuccess;
}

int cudaMemcpy(void *to, const void *from, size_t size) {
  count_wait("cudaMemcpy");
  return cudaMemcpyAsync(to, from, size);
}

int cudaMemsetAsync(void) { return launch(); }
int cudaMemset(void) { return launch(); }
