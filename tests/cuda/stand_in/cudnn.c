// cuDNN's LSTM. The layout of its weights is modelled, since libtorch checks tensors against it,
// and warns and copies on every call if they are not one buffer in this order: each layer's and
// direction's eight matrices, and after all of those the eight biases of each.

#include <stdlib.h>
#include <string.h>

#include "stand_in.h"

enum { GATES = 4, FLOAT = 0, NOT_SUPPORTED = 3000, LSTM = 2 };

typedef struct {
  int type, rank, sizes[8];
} Tensor;

typedef struct {
  int input, hidden, layers, directions;
} Rnn;

#define DESCRIPTOR(name)                                                                    \
  int cudnnCreate##name##Descriptor(void **new) { return *new = calloc(1, sizeof(Tensor)), 0; } \
  int cudnnDestroy##name##Descriptor(void *old) { return free(old), 0; }

DESCRIPTOR(Tensor)
DESCRIPTOR(Filter)
DESCRIPTOR(Dropout)
DESCRIPTOR(RNN)
DESCRIPTOR(RNNData)
SUCCEEDS(cudnnSetStream)
SUCCEEDS(cudnnSetDropoutDescriptor)
SUCCEEDS(cudnnSetFilterNdDescriptor)
SUCCEEDS(cudnnSetRNNDataDescriptor)

int cudnnCreate(void **handle) { return use_context(), *handle = malloc(1), 0; }
int cudnnRNNForward(void) { return launch(); }
int cudnnRNNBackwardData_v8(void) { return launch(); }
int cudnnRNNBackwardWeights_v8(void) { return launch(); }

int cudnnSetTensorNdDescriptor(Tensor *tensor, int type, int rank, const int *sizes) {
  tensor->type = type;
  tensor->rank = rank;
  memcpy(tensor->sizes, sizes, rank * sizeof *sizes);
  return 0;
}

int cudnnGetTensorNdDescriptor(const Tensor *tensor, int room, int *type, int *rank, int *sizes) {
  *type = tensor->type;
  *rank = tensor->rank;
  memcpy(sizes, tensor->sizes, (room < *rank ? room : *rank) * sizeof *sizes);
  return 0;
}

int cudnnSetRNNDescriptor_v8(Rnn *rnn, int algorithm, int cell, int bias, int is_bidirectional,
                             int input_mode, int type, int math_type, int math, int input,
                             int hidden, int projection, int layers) {
  *rnn = (Rnn){input, hidden, layers, 1 + is_bidirectional};
  // CUDNN_FMA_MATH, 3, is the only mode in which an fp32 LSTM does not round to TF32.
  if (type == FLOAT && math != 3) record("tf32\tcudnnSetRNNDescriptor_v8");
  return cell == LSTM && type == FLOAT ? 0 : NOT_SUPPORTED;
}

// A part is one direction of one layer. Its first four matrices read the input.
static int columns(const Rnn *rnn, int part, int matrix) {
  if (matrix >= GATES) return rnn->hidden;
  return part < rnn->directions ? rnn->input : rnn->directions * rnn->hidden;
}

// In floats.
static size_t matrix_offset(const Rnn *rnn, int part, int matrix) {
  size_t offset = 0;
  for (int before = 0; before < part * 2 * GATES + matrix; before++)
    offset += (size_t)rnn->hidden * columns(rnn, before / (2 * GATES), before % (2 * GATES));
  return offset;
}

static size_t bias_offset(const Rnn *rnn, int part, int bias) {
  size_t matrices = matrix_offset(rnn, rnn->layers * rnn->directions, 0);
  return matrices + (size_t)rnn->hidden * (part * 2 * GATES + bias);
}

int cudnnGetRNNWeightSpaceSize(void *handle, const Rnn *rnn, size_t *size) {
  *size = bias_offset(rnn, rnn->layers * rnn->directions, 0) * sizeof(float);
  return 0;
}

int cudnnGetRNNWeightParams(void *handle, const Rnn *rnn, int part, size_t size, float *weights,
                            int index, Tensor *matrix, float **matrix_at, Tensor *bias,
                            float **bias_at) {
  if (matrix) *matrix = (Tensor){FLOAT, 3, {1, rnn->hidden, columns(rnn, part, index)}};
  if (bias) *bias = (Tensor){FLOAT, 3, {1, rnn->hidden, 1}};
  if (matrix_at) *matrix_at = weights + matrix_offset(rnn, part, index);
  if (bias_at) *bias_at = weights + bias_offset(rnn, part, index);
  return 0;
}

int cudnnGetRNNTempSpaceSizes(void *handle, void *rnn, int mode, void *input, size_t *work,
                              size_t *reserve) {
  if (work) *work = 512;
  if (reserve) *reserve = 512;
  return 0;
}
