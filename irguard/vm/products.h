/* Matrix products whose sums go in the order of k. matrices.c includes this once for each `Number`, and `TYPED` gives
 * each function a name for that type. */

/* So many of the CPU's vectors lie across a tile, which fills half of its registers. */
#define ACROSS (TILE_COLUMNS * (int)sizeof(Number) / VECTOR_BYTES)
#define DOWN (TILE_VECTORS / ACROSS)
#define EACH_VECTOR(row, part)                                  \
  _Pragma("GCC unroll 16") for (int row = 0; row < DOWN; row++) \
      _Pragma("GCC unroll 8") for (int part = 0; part < ACROSS; part++)

/* A's column k starts at `a[k] + first`, and B's row k at `b[k] + first`. So do the rows of the result, and those of
 * the addends if there are any. */
static inline void TYPED(multiply)(const Number *const *a, const Number *const *b, Number *const *results,
                                   const Number *const *addends, int64_t first, int height, int width, int depth) {
  typedef Number Vector __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(Number))));
  for (int top = 0; top < height; top += DOWN) {
    for (int64_t left = first; left < first + width; left += TILE_COLUMNS) {
      Vector sums[DOWN][ACROSS] = {0};
      for (int k = 0; k < depth; k++) {
        const Number *column = a[k] + first + top;
        __asm__("" : "+r"(column)); /* or the compiler keeps an index for each row, and runs out of registers */
        const Vector *b_row = (const Vector *)(b[k] + left);
        EACH_VECTOR(row, part) sums[row][part] += column[row] * b_row[part];
      }
      if (addends) EACH_VECTOR(row, part) sums[row][part] += ((const Vector *)(addends[top + row] + left))[part];
      EACH_VECTOR(row, part)((Vector *)(results[top + row] + left))[part] = sums[row][part];
    }
  }
}

static void TYPED(transpose)(const Number *from, int rows, int depth, Number *to) {
  for (int top = 0; top < rows; top += 16)
    for (int k = 0; k < depth; k++)
      _Pragma("GCC unroll 16") for (int row = top; row < top + 16; row++) to[k * rows + row] = from[row * depth + k];
}

/* For the interpreter. Each product is of an X and a transposed Y, and `pairs` says which of each it takes. */
void TYPED(vm_multiply)(const Number *xs, const Number *ys, const int64_t (*pairs)[2], int64_t count, int height,
                        int width, int depth, Number *products) {
  Number x[depth * height], y[depth * width], *results[height];
  const Number *a[depth], *b[depth];
  for (int k = 0; k < depth; k++) a[k] = x + k * height, b[k] = y + k * width;
  for (int64_t pair = 0; pair < count; pair++) {
    TYPED(transpose)(xs + pairs[pair][0] * height * depth, height, depth, x);
    TYPED(transpose)(ys + pairs[pair][1] * width * depth, width, depth, y);
    for (int row = 0; row < height; row++) results[row] = products + (pair * height + row) * width;
    TYPED(multiply)(a, b, results, NULL, 0, height, width, depth);
  }
}

#undef Number
#undef TYPED
