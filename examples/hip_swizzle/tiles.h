#pragma once

constexpr int kTileRows = 128;
constexpr int kTileColumns = 4;
constexpr int kTileWords = kTileRows;

__host__ __device__ inline int ceil_div(int count, int size) { return (count + size - 1) / size; }

__device__ inline int word_in_tile(int row) { return row % 32 * 4 + row / 32; }
