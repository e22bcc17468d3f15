/* Integer arithmetic and its checks. A 64-bit number is two planes, the low one first, and a truth value is 0 or 1. */
#include "vm.h"

#define BINARY(name, expression)                   \
  OPERATION(name) {                                \
    uint32_t *out = OUTPUT(0);                     \
    const uint32_t *xs = INPUT(0), *ys = INPUT(1); \
    EACH_LANE(i) {                                 \
      uint32_t x = xs[i], y = ys[i];               \
      out[i] = (expression);                       \
    }                                              \
    return NULL;                                   \
  }

#define EACH_WIDE_PAIR(statement)                                                              \
  const uint32_t *x_low = INPUT(0), *x_high = INPUT(1), *y_low = INPUT(2), *y_high = INPUT(3); \
  EACH_LANE(i) {                                                                               \
    uint64_t x = joined(x_low[i], x_high[i]), y = joined(y_low[i], y_high[i]);                 \
    statement;                                                                                 \
  }

#define WIDE_BINARY(name, expression)                                                       \
  OPERATION(name##64) {                                                                     \
    uint32_t *low = OUTPUT(0), *high = OUTPUT(1);                                           \
    EACH_WIDE_PAIR(uint64_t result = (expression); low[i] = result; high[i] = result >> 32) \
    return NULL;                                                                            \
  }

#define COMPARISON(name, sign, symbol)                          \
  BINARY(name, (sign##32_t)x symbol(sign##32_t) y)              \
  OPERATION(name##64) {                                         \
    uint32_t *out = OUTPUT(0);                                  \
    EACH_WIDE_PAIR(out[i] = (sign##64_t)x symbol(sign##64_t) y) \
    return NULL;                                                \
  }

BINARY(add, x + y)
BINARY(sub, x - y)
BINARY(mul, (x * y))
BINARY(and, (x & y))
BINARY(or, x | y)
BINARY(xor, x ^ y)
BINARY(shl, y < 32 ? x << y : 0)
BINARY(lshr, y < 32 ? x >> y : 0)
BINARY(ashr, (int32_t)x >> (y < 32 ? y : 31))
BINARY(umin, x < y ? x : y)
BINARY(umax, x > y ? x : y)
BINARY(smin, (int32_t)x < (int32_t)y ? x : y)
BINARY(smax, (int32_t)x > (int32_t)y ? x : y)
BINARY(count_bits_and_add, __builtin_popcount(x) + y)

static inline uint32_t swapped(uint32_t x, uint32_t mask, int distance) {
  return (x & mask) << distance | (x >> distance & mask);
}

BINARY(reverse_and_shift,
       swapped(swapped(swapped(__builtin_bswap32(x), 0x0F0F0F0F, 4), 0x33333333, 2), 0x55555555, 1) >> y)

/* In halves, since widening and narrowing the planes would cost more than the sum. */
OPERATION(add64) {
  uint32_t *low = OUTPUT(0), *high = OUTPUT(1);
  const uint32_t *x_low = INPUT(0), *x_high = INPUT(1), *y_low = INPUT(2), *y_high = INPUT(3);
  EACH_LANE(i) {
    uint32_t sum = x_low[i] + y_low[i];
    high[i] = x_high[i] + y_high[i] + (sum < y_low[i]), low[i] = sum;
  }
  return NULL;
}

WIDE_BINARY(sub, x - y)
WIDE_BINARY(mul, (x * y))
WIDE_BINARY(shl, y < 64 ? x << y : 0)
WIDE_BINARY(lshr, y < 64 ? x >> y : 0)
WIDE_BINARY(ashr, (int64_t)x >> (y < 64 ? y : 63))
WIDE_BINARY(umin, x < y ? x : y)
WIDE_BINARY(umax, x > y ? x : y)
WIDE_BINARY(smin, (int64_t)x < (int64_t)y ? x : y)
WIDE_BINARY(smax, (int64_t)x > (int64_t)y ? x : y)

COMPARISON(eq, uint, ==)
COMPARISON(ne, uint, !=)
COMPARISON(ult, uint, <)
COMPARISON(ule, uint, <=)
COMPARISON(slt, int, <)
COMPARISON(sle, int, <=)

/* Rounded toward zero. A double is exact for 32 bits, and unlike an integer division it can be vectorised. */
static inline uint32_t quotient(double x, double y) { return (int64_t)(x / (y == 0 ? 1 : y)); }

/* A divisor of zero is for `check_divisor`. Neither it nor -1 may make the CPU trap. */
static inline uint64_t signed_quotient(int64_t x, int64_t y) {
  return y == -1 || y == 0 ? -(uint64_t)x : (uint64_t)(x / y);
}

BINARY(udiv, quotient(x, y))
BINARY(sdiv, quotient((int32_t)x, (int32_t)y))
BINARY(urem, x - y * quotient(x, y))
BINARY(srem, x - y * quotient((int32_t)x, (int32_t)y))
WIDE_BINARY(udiv, x / (y + !y))
WIDE_BINARY(sdiv, signed_quotient(x, y))
WIDE_BINARY(urem, x % (y + !y))
WIDE_BINARY(srem, x - y * signed_quotient(x, y))

OPERATION(select) {
  uint32_t *out = OUTPUT(0);
  const uint32_t *condition = INPUT(0), *x = INPUT(1), *y = INPUT(2);
  EACH_LANE(i) out[i] = (x[i] & -condition[i]) | (y[i] & (condition[i] - 1));
  return NULL;
}

/* Adds bytes of the second input to the first. Numbers: how many bits they turn left, and a mask of their places. */
OPERATION(insert) {
  uint32_t *out = OUTPUT(0), left = NUMBER(0), right = -left & 31, mask = NUMBER(1);
  const uint32_t *base = INPUT(0), *x = INPUT(1);
  EACH_LANE(i) out[i] = base[i] | ((x[i] << left | x[i] >> right) & mask);
  return NULL;
}

#define CHECK(name, is_suspect, suspicion)                              \
  OPERATION(check_##name) {                                             \
    const uint32_t *xs = INPUT(0), *ys = INPUT(1), *active = w->active; \
    uint32_t any = 0;                                                   \
    EACH_LANE(i) {                                                      \
      int32_t x = xs[i], y = ys[i];                                     \
      any |= active[i] & (is_suspect);                                  \
    }                                                                   \
    return any ? suspicion : NULL;                                      \
  }

/* In floats, which is quicker. The margin is ten times their error. */
static inline bool may_wrap(float product) { return __builtin_fabsf(product) > 0x1p31f - 4096; }

CHECK(add, ((x ^ (x + y)) & (y ^ (x + y))) < 0, "an offset may wrap")
CHECK(sub, ((x ^ y) & (x ^ (x - y))) < 0, "an offset may wrap")
CHECK(mul, may_wrap((float)x *(float)y), "an offset may wrap")
CHECK(shl, ((uint32_t)y > 31) | ((int32_t)((uint32_t)x << (y & 31)) >> (y & 31) != x), "an offset may wrap")
/* These get the two halves of a 64-bit number. */
CHECK(trunc, y != x >> 31, "an offset may wrap")
CHECK(descriptor, ((void)x, y > 0), "a descriptor's size may wrap")
CHECK(divisor, !(x | y), "a division by zero")
