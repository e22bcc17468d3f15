/* Floating-point arithmetic in f32, and its checks. Nothing may be fused or reordered: the bits must be NumPy's. */
#include "vm.h"

static const uint32_t SIGN = 0x80000000, INFINITE = 0x7F800000;

#define UNARY(name, expression)    \
  OPERATION(name) {                \
    uint32_t *out = OUTPUT(0);     \
    const uint32_t *xs = INPUT(0); \
    EACH_LANE(i) {                 \
      uint32_t bits = xs[i];       \
      out[i] = (expression);       \
    }                              \
    return NULL;                   \
  }

#define BINARY(name, expression)                      \
  OPERATION(name) {                                   \
    uint32_t *out = OUTPUT(0);                        \
    const uint32_t *xs = INPUT(0), *ys = INPUT(1);    \
    EACH_LANE(i) {                                    \
      float x = as_float(xs[i]), y = as_float(ys[i]); \
      out[i] = (expression);                          \
    }                                                 \
    return NULL;                                      \
  }

/* Of two equal numbers, these order -0 before +0. With a NaN they give `y`. */
static inline uint32_t least(float x, float y) { return x == y ? as_bits(x) | as_bits(y) : as_bits(x < y ? x : y); }
static inline uint32_t greatest(float x, float y) { return x == y ? as_bits(x) & as_bits(y) : as_bits(x > y ? x : y); }

BINARY(fadd, as_bits(x + y))
BINARY(fsub, as_bits(x - y))
BINARY(fmul, as_bits(x *y))
BINARY(fdiv, as_bits(x / y))
BINARY(minnum, y != y ? as_bits(x) : least(x, y))
BINARY(maxnum, y != y ? as_bits(x) : greatest(x, y))
BINARY(minimum, x != x ? as_bits(x) : least(x, y))
BINARY(maximum, x != x ? as_bits(x) : greatest(x, y))
BINARY(oeq, x == y)
BINARY(olt, x < y)
BINARY(ole, x <= y)
BINARY(one, (x < y) | (x > y))
BINARY(uno, (x != x) | (y != y))

/* By way of a double, as kernel/instructions/llvm/fused.py has it. */
OPERATION(fma) {
  uint32_t *out = OUTPUT(0);
  const uint32_t *x = INPUT(0), *y = INPUT(1), *z = INPUT(2);
  EACH_LANE(i) out[i] = as_bits((double)as_float(x[i]) * as_float(y[i]) + as_float(z[i]));
  return NULL;
}

static inline uint32_t times_power_of_two(float x, int32_t exponent) {
  uint64_t bits = (uint64_t)(1023 + (exponent < -400 ? -400 : exponent > 400 ? 400 : exponent)) << 52;
  double power;
  memcpy(&power, &bits, sizeof power);
  return as_bits(x * power);
}

BINARY(ldexp, times_power_of_two(x, as_bits(y)))

/* The bit of `llvm.amdgcn.class` that a number has. */
static inline uint32_t class_of(uint32_t bits) {
  uint32_t magnitude = bits & ~SIGN, size = (magnitude != 0) + (magnitude >= 0x800000) + (magnitude == INFINITE);
  return magnitude > INFINITE ? bits >> 22 & 1 : bits & SIGN ? 5 - size : 6 + size;
}

BINARY(is_in_class, as_bits(y) >> class_of(as_bits(x)) & 1)

/* NumPy's own loop, so that both engines have one `exp2`. The number is its place in the launch's list. */
OPERATION(numpy) {
  const NumpyLoop *loop = &w->launch->loops[NUMBER(0)];
  char *arrays[3];
  intptr_t count = w->lanes, strides[3] = {sizeof(float), sizeof(float), sizeof(float)};
  for (int input = 0; input < it->inputs; input++) arrays[input] = (char *)INPUT(input);
  arrays[it->inputs] = (char *)OUTPUT(0);
  loop->run(arrays, &count, strides, loop->data);
  return NULL;
}

/* The same in f64, as the device library's functions are. If the second number is set, it gives the reciprocal. */
OPERATION(numpy64) {
  const NumpyLoop *loop = &w->launch->loops[NUMBER(0)];
  double numbers[3][MOST_LANES], *results = numbers[it->inputs];
  char *arrays[3] = {(char *)numbers[0], (char *)numbers[1], (char *)numbers[2]};
  intptr_t count = w->lanes, strides[3] = {sizeof(double), sizeof(double), sizeof(double)};
  for (int input = 0; input < it->inputs; input++) {
    const uint32_t *x = INPUT(input);
    EACH_LANE(i) numbers[input][i] = as_float(x[i]);
  }
  loop->run(arrays, &count, strides, loop->data);
  uint32_t *out = OUTPUT(0), is_inverted = NUMBER(1);
  EACH_LANE(i) out[i] = as_bits(is_inverted ? 1 / results[i] : results[i]);
  return NULL;
}

static inline uint32_t to_bf16(uint32_t bits) {
  return (bits & ~SIGN) > INFINITE ? (bits & SIGN) >> 16 | 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

static inline uint32_t to_f16(uint32_t bits) {
  uint32_t magnitude = bits & ~SIGN, payload = magnitude >> 13 & 0x3FF;
  /* Adding 0.5 rounds to the multiples of 2^-24, which the denormals are. */
  uint32_t denormal = as_bits(as_float(magnitude) + 0.5f) - as_bits(0.5f);
  uint32_t normal = (magnitude - (112 << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  uint32_t special = 0x7C00 | (magnitude > INFINITE ? payload + !payload : 0);
  return (bits & SIGN) >> 16 | (magnitude >= 0x47800000 ? special : magnitude < 0x38800000 ? denormal : normal);
}

/* The code of the magnitude, in a format whose normal numbers start at 2^least and have no end. */
static inline uint32_t to_minifloat(uint32_t bits, int mantissa, int least) {
  uint32_t magnitude = bits & ~SIGN, dropped = 23 - mantissa, least_normal = (uint32_t)(127 + least) << 23;
  uint32_t rounder = least_normal + (dropped << 23); /* as the 0.5 of `to_f16` */
  uint32_t normal = magnitude - least_normal + (1 << 23) + (1 << (dropped - 1)) - 1 + (magnitude >> dropped & 1);
  return magnitude < least_normal ? as_bits(as_float(magnitude) + as_float(rounder)) - rounder : normal >> dropped;
}

static inline uint32_t from_f16(uint32_t bits) {
  uint32_t magnitude = bits & 0x7FFF, denormal = as_bits((int32_t)magnitude * 0x1p-24f);
  uint32_t normal = (magnitude << 13) + (magnitude >= 0x7C00 ? 224 << 23 : 112 << 23);
  return (bits & 0x8000) << 16 | (magnitude < 0x400 ? denormal : normal);
}

static inline uint32_t to_signed(float x) {
  return x != x ? 0 : x >= 0x1p31f ? INT32_MAX : (int32_t)(x > -0x1p31f && x < 0x1p31f ? x : -0x1p31f);
}

static inline uint32_t to_unsigned(float x) {
  return x >= 0x1p32f ? UINT32_MAX : (uint32_t)(x > 0 && x < 0x1p32f ? x : 0);
}

UNARY(flush, bits &INFINITE ? bits : bits & SIGN)
UNARY(to_bf16, to_bf16(bits))
UNARY(to_f16, to_f16(bits))
UNARY(to_minifloat, to_minifloat(bits, NUMBER(0), NUMBER(1)))
UNARY(from_f16, from_f16(bits))
UNARY(to_xf32, (bits & ~SIGN) > INFINITE ? bits : bits & 0xFFFFE000)
UNARY(from_signed, as_bits((int32_t)bits))
UNARY(from_unsigned, as_bits(bits))
UNARY(to_signed, to_signed(as_float(bits)))
UNARY(to_unsigned, to_unsigned(as_float(bits)))
/* The number is where the launch's tables have a result for each value of a byte. */
UNARY(look_up, w->launch->tables[NUMBER(0) + (bits & 255)])

OPERATION(from_signed64) {
  uint32_t *out = OUTPUT(0);
  const uint32_t *low = INPUT(0), *high = INPUT(1);
  EACH_LANE(i) out[i] = as_bits((int64_t)joined(low[i], high[i]));
  return NULL;
}

/* Its other two inputs are bounds, which an active lane's number must lie strictly between. A NaN does not. */
OPERATION(check_between) {
  const uint32_t *x = INPUT(0), *low = INPUT(1), *high = INPUT(2), *active = w->active;
  uint32_t any = 0;
  EACH_LANE(i) any |= active[i] & !((as_float(x[i]) > as_float(low[i])) & (as_float(x[i]) < as_float(high[i])));
  return any ? "a value may be poison" : NULL;
}

/* The input must be false in every active lane. */
OPERATION(check_false) {
  const uint32_t *x = INPUT(0), *active = w->active;
  uint32_t any = 0;
  EACH_LANE(i) any |= active[i] & x[i];
  return any ? "a value may be poison" : NULL;
}
