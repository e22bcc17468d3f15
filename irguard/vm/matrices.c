/* D = A B + C, over the registers of a wave. */
#include "vm.h"

#if defined __AVX512F__
enum { VECTOR_BYTES = 64, TILE_VECTORS = 16 };
#elif defined __AVX__
enum { VECTOR_BYTES = 32, TILE_VECTORS = 8 };
#else
enum { VECTOR_BYTES = 16, TILE_VECTORS = 8 };
#endif
enum { TILE_COLUMNS = 16 };

#define Number float
#define TYPED(name) name##32
#include "products.h"

#define Number double
#define TYPED(name) name##64
#include "products.h"

/* The inputs are the planes of A, B and C. C and D go row after row through the lanes of each plane.
 * The tables, one after another, give each row's place in A's columns, the word of a wave at which each of those
 * columns starts, and the same for B's rows. */
enum { A_PLANES, B_PLANES, HEIGHT, WIDTH, DEPTH, TABLES };

/* In the first wave. The word counts through the lanes of one plane after another. */
static inline float *word_at(Worker *w, const Instruction *it, int first_operand, int word) {
  int size = w->launch->wave_size;
  return (float *)PLANE(first_operand + (word >> __builtin_ctz(size))) + (word & (size - 1));
}

static inline void find_operands(Worker *w, const Instruction *it, const float **a, const float **b, const float **c,
                                 float **d) {
  int height = NUMBER(HEIGHT), width = NUMBER(WIDTH), depth = NUMBER(DEPTH);
  int first_of_b = it->outputs + NUMBER(A_PLANES), first_of_c = first_of_b + NUMBER(B_PLANES);
  const int32_t *places = w->launch->tables + NUMBER(TABLES), *a_starts = places + height, *b_starts = a_starts + depth;
  for (int k = 0; k < depth; k++)
    a[k] = word_at(w, it, it->outputs, a_starts[k]), b[k] = word_at(w, it, first_of_b, b_starts[k]);
  for (int row = 0; row < height; row++)
    c[places[row]] = word_at(w, it, first_of_c, row * width), d[places[row]] = word_at(w, it, 0, row * width);
}

OPERATION(multiply_add) {
  if (w->has_partial_wave) return PARTIAL_WAVE;
  int height = NUMBER(HEIGHT), width = NUMBER(WIDTH), depth = NUMBER(DEPTH);
  const float *a[depth], *b[depth], *c[height];
  float *d[height];
  find_operands(w, it, a, b, c, d);
  EACH_ACTIVE_WAVE(first) multiply32(a, b, d, c, first, height, width, depth);
  return NULL;
}

static inline void scale_line(const float *line, const float *scales, int count, double *to) {
  for (int start = 0; start < count; start += 16)
    _Pragma("GCC ivdep") for (int i = start; i < start + 16; i++) to[i] = (double)line[i] * scales[i];
}

/* In f64. Two more inputs hold the scales of A and B, and two more tables say where those of each k start. */
OPERATION(multiply_add_scaled) {
  if (w->has_partial_wave) return PARTIAL_WAVE;
  int height = NUMBER(HEIGHT), width = NUMBER(WIDTH), depth = NUMBER(DEPTH);
  const float *a[depth], *b[depth], *c[height];
  float *d[height];
  find_operands(w, it, a, b, c, d);
  const float *a_scales = (const float *)INPUT(it->inputs - 2), *b_scales = (const float *)INPUT(it->inputs - 1);
  const int32_t *a_starts = w->launch->tables + NUMBER(TABLES) + height + 2 * depth, *b_starts = a_starts + depth;
  _Alignas(64) double x[depth][height], y[depth][width], product[height][width];
  const double *columns[depth], *rows[depth];
  double *results[height];
  for (int k = 0; k < depth; k++) columns[k] = x[k], rows[k] = y[k];
  for (int row = 0; row < height; row++) results[row] = product[row];
  EACH_ACTIVE_WAVE(first) {
    for (int k = 0; k < depth; k++) {
      scale_line(a[k] + first, a_scales + first + a_starts[k], height, x[k]);
      scale_line(b[k] + first, b_scales + first + b_starts[k], width, y[k]);
    }
    multiply64(columns, rows, results, NULL, 0, height, width, depth);
    for (int row = 0; row < height; row++)
      for (int column = 0; column < width; column++)
        d[row][first + column] = product[row][column] + c[row][first + column];
  }
  return NULL;
}
