/* The native engine. It runs one workgroup at a time, with all its waves in lockstep, and stops at the first thing that
 * a sanitizer might report. It never says what is wrong: the interpreter then runs the launch, and does.
 *
 * A register is a plane: one 32-bit word for each lane of the workgroup. Arithmetic fills a whole plane, active or not.
 * structures.py mirrors the structs that Python fills.
 */
#ifndef IRGUARD_VM_H
#define IRGUARD_VM_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { MOST_LANES = 1024, MOST_WAVES = 32, WIDEST_WAVE = 64, MOST_LEVELS = 4, MOST_COPIES = 128 };

/* NULL to go on, or why the launch is left to the interpreter. */
typedef const char *Suspicion;

typedef struct Worker Worker;
typedef struct Chunk Chunk;
typedef struct Instruction Instruction;

struct Instruction {
  Suspicion (*run)(Worker *, const Instruction *);
  const int32_t *operands; /* the planes of its outputs, those of its inputs, and then plain numbers */
  int32_t outputs, inputs;
};

/* The inner loop of a NumPy function. */
typedef struct {
  void (*run)(char **arrays, const intptr_t *count, const intptr_t *strides, void *data);
  void *data;
} NumpyLoop;

typedef struct {
  uint8_t *bytes;
  int64_t size;
  const uint8_t *history; /* for each byte, whether it holds data; NULL if all do */
  int32_t has_data;       /* the value in `history` that says so */
  int32_t cell_shift;
  int32_t is_written, notes_reads;
} Tensor;

/* The bytes that one pointer argument, or one LDS array, may reach: runs of bytes, repeated at each level's stride. */
typedef struct {
  int64_t start, end, run;
  int64_t counts[MOST_LEVELS], strides[MOST_LEVELS];
  int32_t levels, tensor;
} Extent;

typedef struct {
  const Instruction *code;
  const uint32_t *constants; /* the first planes */
  const int32_t *tables;
  const NumpyLoop *loops;
  const Tensor *tensors;
  const Extent *extents;
  const int64_t *block_costs;
  int64_t step_budget;
  int32_t code_length, constant_count, plane_count, block_count, edge_count, tensor_count;
  int32_t lanes, threads, wave_size, grid[3];
  int32_t lds_bytes, lds_cell_shift;
  int32_t barrier_completes_stores;
} Launch;

/* Who last touched a cell, and when. Zero is nobody. A workgroup's start and each barrier advance the time. */
typedef uint32_t Stamp;

/* One worker's writes to PAGE_BYTES of a tensor. They reach the tensor only when the whole launch has proved clean. */
enum { PAGE_SHIFT = 12, PAGE_BYTES = 1 << PAGE_SHIFT };
typedef struct {
  Stamp *writers, *readers;
  uint8_t *bytes;
} Page;

/* The stamps from which on an access is not yet ordered before other waves. */
typedef struct {
  Stamp reads, lds_writes, global_writes;
} Floors;

typedef struct {
  int64_t number, mark; /* its place in its wave's count of memory instructions, and of marks */
  uint32_t kind;        /* one bit if the compiler tracks it, by which an access says that it is waited for */
  int32_t size, lanes, offsets[WIDEST_WAVE];
} Copy;

typedef struct {
  int64_t issued, marks;
  uint32_t first, end; /* of `copies`, which is a ring */
  Copy copies[MOST_COPIES];
} CopyQueue;

struct Worker {
  /* Python reads these. */
  int64_t cost, finished_groups;
  uint8_t *edges_taken, *tensors_read;

  const Launch *launch;
  int32_t lanes, waves;
  uint32_t *planes;
  uint32_t group[3];
  int64_t steps, cost_limit;
  const Instruction *next;

  /* A mask has all ones or zero for each lane. With every thread in it, only its count is kept. */
  uint32_t *pending, *present, *active, *running, *leaving;
  int32_t *pending_counts, active_count, leaving_count;
  uint32_t active_waves;
  bool has_partial_wave;

  Stamp start, now;
  Floors floors, floors_at_barrier;
  uint32_t unwaited_in_lds, unwaited_in_global; /* a bit for each wave */
  uint8_t *lds;
  Stamp *lds_writers, *lds_readers;
  Page **pages;
  Chunk *chunks;
  CopyQueue *queues;

  /* The current access: each lane's address, and a mask of the lanes that touch memory. */
  int64_t addresses[MOST_LANES];
  uint32_t touching[MOST_LANES];
};

#define OPERATION(name) Suspicion op_##name(Worker *w, const Instruction *it)
#define PLANE(operand) (w->planes + (int64_t)it->operands[operand] * w->lanes)
#define OUTPUT(index) PLANE(index)
#define INPUT(index) PLANE(it->outputs + (index))
#define NUMBER(index) it->operands[it->outputs + it->inputs + (index)]

/* No output shares a plane with an input, and the lanes come in multiples of 32. */
#define EACH_LANE(i) _Pragma("GCC ivdep") for (int i = 0, lanes_ = w->lanes & ~31; i < lanes_; i++)

static inline float as_float(uint32_t bits) {
  float x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

static inline uint32_t as_bits(float x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

static inline uint64_t joined(uint32_t low, uint32_t high) { return (uint64_t)high << 32 | low; }

static inline bool is_active(const Worker *w, int wave) { return w->active_waves >> wave & 1; }

#define PARTIAL_WAVE "only some lanes of a wave are active"
#define EACH_ACTIVE_WAVE(first)                                                                         \
  for (int size = w->launch->wave_size, wave_ = 0, first = 0; wave_ < w->waves; wave_++, first += size) \
    if (is_active(w, wave_))

/* addresses.c: fills `addresses` and `touching`, and gives the extent that they lie in, if any lane has one. */
Suspicion locate(Worker *w, const Instruction *it, const Extent **extent);

/* The numbers of a memory instruction. Its inputs are its address, and then any data. */
enum { FORM, SIZE, ALIGNMENT, FIRST_EXTENT, EXTENT_COUNT, IS_COUNTED, COPY_KINDS };
enum Form { LDS_POINTER, POINTER, CDNA_BUFFER, RDNA_BUFFER, SCALAR_BUFFER };

/* copies.c */
void count_instruction(Worker *w, int size);
Suspicion issue_copies(Worker *w, int size, uint32_t kind);
void await_copies(Worker *w, int wave, uint32_t kinds);
void land_all_copies(Worker *w);

/* pages.c */
Page *new_page(Worker *w, int tensor, int64_t number);
void free_pages(Worker *w);

/* NULL if there is not the memory. */
static inline Page *page_at(Worker *w, int tensor, int64_t offset) {
  Page *pages = w->pages[tensor];
  int64_t number = offset >> PAGE_SHIFT;
  return pages && pages[number].writers ? &pages[number] : new_page(w, tensor, number);
}

#endif
