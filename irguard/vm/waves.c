/* What a wave's lanes do together. */
#include "vm.h"

/* A tile of a matrix product fills half of the CPU's registers. */
#if defined __AVX512F__
enum { VECTOR = 16, TILE_ROWS = 16 };
#elif defined __AVX__
enum { VECTOR = 8, TILE_ROWS = 4 };
#else
enum { VECTOR = 4, TILE_ROWS = 2 };
#endif
enum { MOST_SOURCES = 64, TILE_COLUMNS = 16, PARTS = TILE_COLUMNS / VECTOR };

static const Suspicion PARTIAL_WAVE = "only some lanes of a wave are active";

#define EACH_ACTIVE_WAVE(first)                                                                         \
  for (int size = w->launch->wave_size, wave_ = 0, first = 0; wave_ < w->waves; wave_++, first += size) \
    if (is_active(w, wave_))

OPERATION(workgroup_id) {
  uint32_t *out = OUTPUT(0), id = w->group[NUMBER(0)];
  EACH_LANE(i) out[i] = id;
  return NULL;
}

OPERATION(first_active) {
  uint32_t *out = OUTPUT(0);
  EACH_ACTIVE_WAVE(first) {
    int source = first;
    while (!w->active[source]) source++;
    uint32_t value = INPUT(0)[source];
    for (int lane = 0; lane < size; lane++) out[first + lane] = value;
  }
  return NULL;
}

/* Each lane reads the lane that its second input names. An inactive one gives zero, unless the number is set. */
OPERATION(permute) {
  uint32_t *out = OUTPUT(0), lacking = 0;
  const uint32_t *x = INPUT(0), *sources = INPUT(1), *active = w->active;
  EACH_ACTIVE_WAVE(first) {
    for (int lane = first; lane < first + size; lane++) {
      int source = first + (sources[lane] & (size - 1));
      out[lane] = x[source] & active[source], lacking |= active[lane] & ~active[source];
    }
  }
  return lacking && NUMBER(0) ? PARTIAL_WAVE : NULL;
}

OPERATION(ballot) {
  uint32_t *low = OUTPUT(0), *high = OUTPUT(1);
  const uint32_t *votes = INPUT(0);
  EACH_ACTIVE_WAVE(first) {
    uint64_t bits = 0;
    for (int lane = 0; lane < size; lane++) bits |= (uint64_t)(votes[first + lane] & w->active[first + lane]) << lane;
    for (int lane = 0; lane < size; lane++) low[first + lane] = bits, high[first + lane] = bits >> 32;
  }
  return NULL;
}

/* One wave's part of some inputs, one after another. */
static inline void collect(Worker *w, const Instruction *it, int first_input, int count, int first_lane, void *to) {
  int size = w->launch->wave_size;
  for (int input = 0; input < count; input++)
    for (int lane = 0; lane < size; lane += 32)
      memcpy((uint32_t *)to + input * size + lane, INPUT(first_input + input) + first_lane + lane,
             32 * sizeof(uint32_t));
}

#define SHUFFLE(name, Piece)                                                                 \
  OPERATION(name) {                                                                          \
    Piece collected[MOST_SOURCES * WIDEST_WAVE * sizeof(uint32_t) / sizeof(Piece)];          \
    if (w->has_partial_wave) return PARTIAL_WAVE;                                            \
    EACH_ACTIVE_WAVE(first) {                                                                \
      const int32_t *sources = w->launch->tables + NUMBER(0);                                \
      int pieces = size * sizeof(uint32_t) / sizeof(Piece);                                  \
      collect(w, it, 0, it->inputs, first, collected);                                       \
      for (int output = 0; output < it->outputs; output++, sources += pieces) {              \
        Piece *restrict out = (Piece *)(OUTPUT(output) + first);                             \
        for (int piece = 0; piece < pieces; piece++) out[piece] = collected[sources[piece]]; \
      }                                                                                      \
    }                                                                                        \
    return NULL;                                                                             \
  }

/* A fixed pattern. The number is where the tables say which piece of the inputs each piece of the outputs is. */
SHUFFLE(shuffle4, uint32_t)
SHUFFLE(shuffle2, uint16_t)
SHUFFLE(shuffle1, uint8_t)

typedef float Vector __attribute__((vector_size(VECTOR * sizeof(float)), aligned(4)));

#define EACH_VECTOR(row, part)                                       \
  _Pragma("GCC unroll 16") for (int row = 0; row < TILE_ROWS; row++) \
      _Pragma("GCC unroll 4") for (int part = 0; part < PARTS; part++)

/* The tile's part of A's column k is at `a[k] + top`, and of B's row k at `b[k] + left`. The sum goes in k's order. */
static inline void multiply_tile(const float *const *a, int64_t top, const float *const *b, int64_t left, int depth,
                                 Vector tile[TILE_ROWS][PARTS]) {
  Vector sums[TILE_ROWS][PARTS] = {0};
  for (int k = 0; k < depth; k++) {
    const float *column = a[k] + top;
    __asm__("" : "+r"(column)); /* or the compiler keeps an index for each row, and runs out of registers */
    const Vector *b_row = (const Vector *)(b[k] + left);
    EACH_VECTOR(row, part) sums[row][part] += column[row] * b_row[part];
  }
  EACH_VECTOR(row, part) tile[row][part] = sums[row][part];
}

/* D = A B + C. The inputs are the planes of A, B and C, and D goes row after row through the lanes of each output.
 * Numbers: how many planes A has, the rows, the columns, the depth, and where three tables are: the place of each row
 * in A's columns, the word of a wave at which each of those starts, and the same for B's rows. */
OPERATION(multiply_add) {
  int a_planes = NUMBER(0), b_planes = it->inputs - it->outputs - a_planes, last_lane = w->launch->wave_size - 1;
  int height = NUMBER(1), width = NUMBER(2), depth = NUMBER(3), wave_shift = __builtin_ctz(w->launch->wave_size);
  const int32_t *places = w->launch->tables + NUMBER(4), *a_starts = places + height, *b_starts = a_starts + depth;
  if (w->has_partial_wave) return PARTIAL_WAVE;
  const float *a[depth], *b[depth];
  for (int k = 0; k < depth; k++) {
    a[k] = (const float *)INPUT(a_starts[k] >> wave_shift) + (a_starts[k] & last_lane);
    b[k] = (const float *)INPUT(a_planes + (b_starts[k] >> wave_shift)) + (b_starts[k] & last_lane);
  }
  uint32_t *outputs[height], *addends[height];
  for (int row = 0; row < height; row++) {
    int plane = row * width >> wave_shift, lane = row * width & last_lane;
    outputs[places[row]] = OUTPUT(plane) + lane, addends[places[row]] = INPUT(a_planes + b_planes + plane) + lane;
  }
  EACH_ACTIVE_WAVE(first) {
    for (int top = 0; top < height; top += TILE_ROWS) {
      for (int left = first; left < first + width; left += TILE_COLUMNS) {
        Vector tile[TILE_ROWS][PARTS];
        multiply_tile(a, first + top, b, left, depth, tile);
        EACH_VECTOR(row, part)
        ((Vector *)(outputs[top + row] + left))[part] = tile[row][part] + ((Vector *)(addends[top + row] + left))[part];
      }
    }
  }
  return NULL;
}

static void transpose(const float *from, int rows, int depth, float *to) {
  for (int top = 0; top < rows; top += 16)
    for (int k = 0; k < depth; k++)
      _Pragma("GCC unroll 16") for (int row = top; row < top + 16; row++) to[k * rows + row] = from[row * depth + k];
}

/* The same products for the interpreter. Each is of an X and a transposed Y, and `pairs` says which of each it takes. */
void vm_multiply(const float *xs, const float *ys, const int64_t (*pairs)[2], int64_t count, int height, int width,
                 int depth, float *products) {
  float x[depth * height], y[depth * width];
  const float *a[depth], *b[depth];
  for (int k = 0; k < depth; k++) a[k] = x + k * height, b[k] = y + k * width;
  for (int64_t pair = 0; pair < count; pair++, products += height * width) {
    transpose(xs + pairs[pair][0] * height * depth, height, depth, x);
    transpose(ys + pairs[pair][1] * width * depth, width, depth, y);
    for (int top = 0; top < height; top += TILE_ROWS) {
      for (int left = 0; left < width; left += TILE_COLUMNS) {
        Vector tile[TILE_ROWS][PARTS];
        multiply_tile(a, top, b, left, depth, tile);
        EACH_VECTOR(row, part) ((Vector *)(products + (top + row) * width + left))[part] = tile[row][part];
      }
    }
  }
}
