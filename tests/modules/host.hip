#include <hip/hip_runtime.h>

#include <cstring>

__constant__ int addend;

__global__ void add(int* x) { x[threadIdx.x] += addend + 1; }

#define CHECK(call) \
  if (const hipError_t status = call) exit(status)

extern "C" void round_trip(int* values, int amount) {
  int *on_card, *pinned;
  hipStream_t stream;
  hipEvent_t start, end;
  float milliseconds;
  CHECK(hipMalloc(&on_card, 256));
  CHECK(hipHostMalloc(&pinned, 256));
  CHECK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  CHECK(hipEventCreate(&start));
  CHECK(hipEventCreate(&end));
  CHECK(hipMemcpyToSymbol(HIP_SYMBOL(addend), &amount, 4));
  CHECK(hipEventRecord(start, stream));
  CHECK(hipMemsetAsync(on_card, 0, 256, stream));
  CHECK(hipMemcpyAsync(on_card, values, 128, hipMemcpyHostToDevice, stream));
  hipLaunchKernelGGL(add, 1, 64, 0, stream, on_card);
  CHECK(hipMemcpyAsync(pinned, on_card, 256, hipMemcpyDefault, stream));
  CHECK(hipEventRecord(end, stream));
  CHECK(hipEventSynchronize(end));
  CHECK(hipEventElapsedTime(&milliseconds, start, end));
  memcpy(values, pinned, 256);
  CHECK(hipFree(on_card));
  CHECK(hipHostFree(pinned));
  CHECK(hipStreamDestroy(stream));
}

// Two launches on the same memory. A second flag of -1 stands for the null stream.
extern "C" void two_streams(int* x, int first_flags, int second_flags) {
  hipStream_t first, second = nullptr;
  CHECK(hipDeviceSynchronize());
  CHECK(hipStreamCreateWithFlags(&first, first_flags));
  if (second_flags >= 0) CHECK(hipStreamCreateWithFlags(&second, second_flags));
  add<<<1, 64, 0, first>>>(x);
  add<<<1, 64, 0, second>>>(x);
  CHECK(hipDeviceSynchronize());
}

extern "C" void on_own_memory(int size, int copied, bool is_freed) {
  int *on_card, values[128] = {};
  CHECK(hipMalloc(&on_card, size));
  if (copied) CHECK(hipMemcpy(on_card, values, copied, hipMemcpyHostToDevice));
  if (is_freed) CHECK(hipFree(on_card));
  add<<<1, 64>>>(on_card);
  CHECK(hipDeviceSynchronize());
}

extern "C" bool describes(const char* arch, int units, size_t lds) {
  hipDeviceProp_t card;
  hipFuncAttributes kernel;
  int attribute, blocks;
  CHECK(hipGetDeviceProperties(&card, 0));
  CHECK(hipDeviceGetAttribute(&attribute, hipDeviceAttributeWarpSize, 0));
  CHECK(hipFuncGetAttributes(&kernel, reinterpret_cast<const void*>(add)));
  CHECK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 256, 20000));
  const bool is_refused = hipSetDevice(1) == hipErrorInvalidDevice && hipGetLastError() && !hipGetLastError();
  return !strcmp(card.gcnArchName, arch) && card.multiProcessorCount == units && card.sharedMemPerBlock == lds &&
         card.warpSize == attribute && card.maxGridSize[1] == 65535 && kernel.maxThreadsPerBlock == 1024 &&
         kernel.numRegs > 0 && blocks == 3 && is_refused;
}

extern "C" void with_a_graph() {
  hipGraph_t graph;
  CHECK(hipGraphCreate(&graph, 0));
}

// Its destructor runs after Python has gone.
struct AtExit {
  ~AtExit() { (void)hipFree(nullptr); }
} at_exit;
