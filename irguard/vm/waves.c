/* What a wave's lanes do together. */
#include "vm.h"

enum { MOST_SOURCES = 64 };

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
