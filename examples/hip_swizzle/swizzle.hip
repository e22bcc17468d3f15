// Pads and reorders the scales of a mixture-of-experts layer. Each expert's [rows, columns] bytes become tiles of
// 128 x 4, in which scale (r, c) is at byte r % 32 * 16 + r / 32 * 4 + c. Tiles follow in row-major order, and experts
// follow one another.
#include <hip/hip_runtime.h>

#include <cstdint>

#include "tiles.h"

namespace {

constexpr int kThreads = 256;
constexpr int kWaveSize = 64;
constexpr uint64_t kWholeWave = ~uint64_t{0};
constexpr int kStagedTiles = 128;  // 64 KiB, which is all the LDS of gfx942

struct Problem {
  const uint32_t* scales;  // a word is one row of a tile
  const int* row_counts;
  uint32_t* out;
  int experts;
  int column_tiles;
};

// The sum of `value` over the lanes before this one.
__device__ int sum_before(int value) {
  const int lane = threadIdx.x % kWaveSize;
  int sum = value;
  for (int distance = 1; distance < kWaveSize; distance *= 2) {
    const int earlier = __shfl_up_sync(kWholeWave, sum, distance);
    if (lane >= distance) sum += earlier;
  }
  return sum - value;
}

// A persistent grid. In each round, a workgroup takes up to kStagedTiles tiles from one row of tiles.
__global__ __launch_bounds__(kThreads) void swizzle(Problem problem) {
  __shared__ uint32_t staged[kStagedTiles * kTileWords];

  // Lane e of every wave looks after expert e.
  const int lane = threadIdx.x % kWaveSize;
  const int own_rows = lane < problem.experts ? problem.row_counts[lane] : 0;
  const int own_first_row = sum_before(own_rows);
  const int own_first_row_tile = sum_before(ceil_div(own_rows, kTileRows));
  const int chunks = ceil_div(problem.column_tiles, kStagedTiles);

  for (int expert = 0; expert < problem.experts; ++expert) {
    const int rows = __shfl_sync(kWholeWave, own_rows, expert);
    const int64_t first_row = __shfl_sync(kWholeWave, own_first_row, expert);
    const int64_t first_row_tile = __shfl_sync(kWholeWave, own_first_row_tile, expert);
    const int row_tiles = ceil_div(rows, kTileRows);
    if (row_tiles == 0) continue;

    // The experts before this one have kept some workgroups busy, so it starts with the next.
    const int first_round = (blockIdx.x + gridDim.x - first_row_tile * chunks % gridDim.x) % gridDim.x;
    for (int round = first_round; round / row_tiles < chunks; round += gridDim.x) {
      const int row_tile = round % row_tiles;
      const int first_column = round / row_tiles * kStagedTiles;
      const int tiles = min(kStagedTiles, problem.column_tiles - first_column);

      for (int word = threadIdx.x; word < tiles * kTileWords; word += kThreads) {
        const int row = word / tiles, tile = word % tiles;
        const int64_t source_row = row_tile * kTileRows + row;
        const int64_t source = (first_row + source_row) * problem.column_tiles + first_column + tile;
        staged[tile * kTileWords + word_in_tile(row)] = source_row < rows ? problem.scales[source] : 0;
      }
      __syncthreads();

      uint32_t* out = problem.out + ((first_row_tile + row_tile) * problem.column_tiles + first_column) * kTileWords;
      for (int word = threadIdx.x; word < tiles * kTileWords; word += kThreads) out[word] = staged[word];
      __syncthreads();  // before the next round overwrites `staged`
    }
  }
}

}  // namespace

// With `workgroups` 0, there is one for each compute unit.
extern "C" hipError_t swizzle_scales(const void* scales, const int* row_counts, void* out, int experts, int columns,
                                     int workgroups, hipStream_t stream) {
  if (experts > kWaveSize || columns % kTileColumns != 0) return hipErrorInvalidValue;
  if (workgroups == 0) {
    const hipError_t status = hipDeviceGetAttribute(&workgroups, hipDeviceAttributeMultiprocessorCount, 0);
    if (status != hipSuccess) return status;
  }
  const Problem problem{static_cast<const uint32_t*>(scales), row_counts, static_cast<uint32_t*>(out), experts,
                        columns / kTileColumns};
  swizzle<<<workgroups, kThreads, 0, stream>>>(problem);
  return hipGetLastError();
}
