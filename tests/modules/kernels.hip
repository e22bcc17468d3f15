#include <hip/hip_runtime.h>

#include <cassert>

#ifndef FACTOR
#define FACTOR 2
#endif

struct Shape {
  char tag;
  const float* x;
  int sizes[4];
  double offset;
};

__device__ int calls = 10;
static __device__ int unseen;
__constant__ float weights[4] = {1, 2, 3, 4};

template <int kTile>
__global__ void scale(const float* x, float* out, int n) {
  const int i = blockIdx.x * kTile + threadIdx.x;
  if (i < n) out[i] = FACTOR * x[i];
}
template __global__ void scale<64>(const float*, float*, int);

namespace maths {
__global__ void functions(const float* x, float* out) {
  const float value = x[threadIdx.x];
  float sine, cosine;
  sincosf(value, &sine, &cosine);
  float* own = out + 6 * threadIdx.x;
  own[0] = sine, own[1] = cosine, own[2] = fmaf(value, 3, 1), own[3] = rsqrtf(fabsf(value));
  own[4] = tanhf(value) + __expf(value), own[5] = __syncthreads_count(value > 0);
}
}  // namespace maths

__global__ void by_value(Shape shape, float* out) {
  out[threadIdx.x] = shape.x[threadIdx.x] * shape.sizes[threadIdx.x] + shape.offset + weights[threadIdx.x];
}

__global__ void histogram(const int* bins, int n, int* out) {
  int counts[8] = {};
  for (int i = 0; i < n; ++i) counts[bins[i]] += 1;  // a local array
  memcpy(out, counts, sizeof counts);
}

__global__ void by_kind(const int* kinds, int* out) {
  __shared__ int seen[64];
  const int lane = threadIdx.x;
  switch (kinds[lane]) {
    case 0: seen[lane] = atomicAdd(&out[64], 1) >= 0; break;
    case 3: case 9: seen[lane] = kinds[lane ^ 1] * 2; break;
    case 7: seen[lane] = __popc(lane); break;
    default: seen[lane] = -lane;
  }
  assert(kinds[lane] < 100);  // the assertion
  __syncthreads();
  out[lane] = seen[63 - lane] + __shfl_xor(lane, 1);
}

__global__ void count() { atomicAdd(&calls, 1), atomicAdd(&unseen, 2); }
__global__ void counted(int* out) { out[0] = calls, out[1] = unseen; }

__global__ void greet(float x) {
  if (threadIdx.x < 2) printf("lane %d has %.2f, %s%5lld%%\n", int(threadIdx.x) - 1, x, "and", -7ll);
}

__global__ void reverse(const float* x, float* out) {
  extern __shared__ float staged[];
  staged[threadIdx.x] = x[threadIdx.x];
  out[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];  // no barrier
}

__global__ void backwards(const float* x, float* out, int rows) {
  for (int row = rows; row > 0; --row) out[(row - 1) * 2048 + threadIdx.x] = x[(row - 1) * 2048 + threadIdx.x];
}

__global__ void far_row(const char* x, char* out, unsigned row, unsigned pitch) {
  out[0] = x[row * pitch];  // it wraps
}
