/* Loads and stores. In the planes each lane has a word of each; in between, the lanes' bytes are staged in a row. */
#include "stamps.h"

enum { MOST_WORDS = 32 };
static const uint8_t ZEROS[4 * MOST_WORDS];

#define STAGE(name) _Alignas(64) uint8_t name[MOST_LANES * 4 * MOST_WORDS]
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Gives the compiler the common sizes as constants. */
#define BY_SIZE(function, ...)                    \
  switch (NUMBER(SIZE)) {                         \
    case 2:                                       \
      return function(__VA_ARGS__, 2);            \
    case 4:                                       \
      return function(__VA_ARGS__, 4);            \
    case 8:                                       \
      return function(__VA_ARGS__, 8);            \
    case 16:                                      \
      return function(__VA_ARGS__, 16);           \
    default:                                      \
      return function(__VA_ARGS__, NUMBER(SIZE)); \
  }

/* Waves, and so runs of cells, come in multiples of 32. `& ~31` tells the compiler so. */
#define EACH_LANE_OF(i, wave) \
  for (int lanes_ = w->launch->wave_size & ~31, i = (wave) * lanes_, end_ = i + lanes_; i < end_; i++)

ALWAYS_INLINE int words_in(int size) { return (size + 3) / 4; }

ALWAYS_INLINE void to_outputs(Worker *w, const Instruction *it, const uint8_t *staged, int size) {
  uint32_t *planes[MOST_WORDS];
  for (int word = 0; word < words_in(size); word++) planes[word] = OUTPUT(word);
  EACH_LANE(i) for (int word = 0; word < words_in(size); word++) {
    const uint8_t *bytes = staged + i * size + 4 * word;
    uint32_t part = 0;
    if (size % 4 && size != 2) memcpy(&part, bytes, size - 4 * word < 4 ? size - 4 * word : 4);
    planes[word][i] = size == 2 ? *(const uint16_t *)bytes : size % 4 ? part : *(const uint32_t *)bytes;
  }
}

/* A store's data is its last inputs. */
ALWAYS_INLINE void from_inputs(Worker *w, const Instruction *it, uint8_t *staged, int size) {
  const uint32_t *planes[MOST_WORDS];
  for (int word = 0; word < words_in(size); word++) planes[word] = INPUT(it->inputs - words_in(size) + word);
  EACH_LANE(i) for (int word = 0; word < words_in(size); word++) {
    uint8_t *bytes = staged + i * size + 4 * word;
    if (size == 2)
      *(uint16_t *)bytes = planes[word][i];
    else if (size % 4)
      memcpy(bytes, &planes[word][i], size - 4 * word < 4 ? size - 4 * word : 4);
    else
      *(uint32_t *)bytes = planes[word][i];
  }
}

ALWAYS_INLINE void copy_cell(uint8_t *to, const uint8_t *from, int cell, int size) {
  if (cell == size)
    memcpy(to, from, size);
  else if (cell == 4)
    memcpy(to, from, 4);
  else if (cell == 2)
    memcpy(to, from, 2);
  else
    memcpy(to, from, cell);
}

ALWAYS_INLINE bool holds_data(const Tensor *tensor, int64_t offset, int size) {
  if (!tensor->history) return true;
  uint8_t lacking = 0, has_data = tensor->has_data;
  for (int byte = 0; byte < size; byte++) lacking |= tensor->history[offset + byte] ^ has_data;
  return !lacking;
}

static bool touches(const Worker *w, int wave) {
  uint32_t any = 0;
  EACH_LANE_OF(i, wave) any |= w->touching[i];
  return any;
}

/* Whether all of a wave's lanes lie side by side, as in most elementwise kernels. */
ALWAYS_INLINE bool is_one_run(const Worker *w, int wave, int size) {
  int lanes = w->launch->wave_size & ~31;
  const int64_t *addresses = w->addresses + wave * lanes;
  const uint32_t *touching = w->touching + wave * lanes;
  if (addresses[lanes - 1] - addresses[0] != (lanes - 1) * size) return false;
  int64_t apart = 0;
  for (int lane = 0; lane < lanes; lane++)
    apart |= (addresses[lane] ^ (addresses[0] + lane * size)) | (int32_t)~touching[lane];
  return !apart;
}

static const Suspicion NEVER_WRITTEN = "a read of never-written memory";

ALWAYS_INLINE Suspicion load_unwritten(Worker *w, const Instruction *it, const Tensor *tensor, int size) {
  STAGE(staged);
  int64_t base = (int64_t)tensor->bytes;
  for (int wave = 0, lanes = w->launch->wave_size; wave < w->waves; wave++) {
    if (is_one_run(w, wave, size)) {
      if (!holds_data(tensor, w->addresses[wave * lanes] - base, lanes * size)) return NEVER_WRITTEN;
      memcpy(staged + wave * lanes * size, (const void *)w->addresses[wave * lanes], lanes * size);
      continue;
    }
    if (tensor->history)
      EACH_LANE_OF(i, wave) if (w->touching[i] && !holds_data(tensor, w->addresses[i] - base, size)) return NEVER_WRITTEN;
    EACH_LANE_OF(i, wave) memcpy(staged + i * size, w->touching[i] ? (const void *)w->addresses[i] : ZEROS, size);
  }
  to_outputs(w, it, staged, size);
  return NULL;
}

/* The page, if a wave's lanes are one run in it, on cells that nobody has written and no other wave has read.
 * It stamps them, as read or as written. */
ALWAYS_INLINE Page *take_fresh_run(Worker *w, int wave, int index, int size, bool writes) {
  const Tensor *tensor = &w->launch->tensors[index];
  int lanes = w->launch->wave_size;
  uint64_t offset = w->addresses[wave * lanes] - (int64_t)tensor->bytes;
  if (offset % PAGE_BYTES + lanes * size > PAGE_BYTES || !is_one_run(w, wave, size)) return NULL;
  Page *page = page_at(w, index, offset);
  if (!page) return NULL;
  int start = offset % PAGE_BYTES >> tensor->cell_shift, cells = lanes * size >> tensor->cell_shift & ~31;
  Stamp is_taken = 0, own = viewpoint(w, wave, true).own, *stamps = (writes ? page->writers : page->readers) + start;
  for (int cell = 0; cell < cells; cell++) is_taken |= page->writers[start + cell];
  if (page->readers)
    for (int cell = 0; cell < cells; cell++)
      is_taken |= (page->readers[start + cell] != 0) & (page->readers[start + cell] != own);
  if (is_taken) return NULL;
  for (int cell = 0; cell < cells; cell++) stamps[cell] = own;
  return page;
}

ALWAYS_INLINE Suspicion load_stamped(Worker *w, const Instruction *it, int index, int size) {
  STAGE(staged);
  const Tensor *tensor = &w->launch->tensors[index];
  int shift = tensor->cell_shift, cell = 1 << shift;
  int64_t base = (int64_t)tensor->bytes;
  for (int wave = 0, lanes = w->launch->wave_size; wave < w->waves; wave++) {
    Viewpoint view = viewpoint(w, wave, true);
    if (take_fresh_run(w, wave, index, size, false)) {
      if (!holds_data(tensor, w->addresses[wave * lanes] - base, lanes * size)) return NEVER_WRITTEN;
      memcpy(staged + wave * lanes * size, (const void *)w->addresses[wave * lanes], lanes * size);
      continue;
    }
    EACH_LANE_OF(i, wave) {
      if (!w->touching[i]) memset(staged + i * size, 0, size);
      for (int done = 0; w->touching[i] && done < size; done += cell) {
        uint64_t offset = w->addresses[i] - base + done, within = offset % PAGE_BYTES;
        Page *page = page_at(w, index, offset);
        if (!page) return "too little memory";
        Stamp writer = page->writers[within >> shift];
        if (is_unordered(view, writer, view.write_floor)) return "a read may race";
        if (!writer && !holds_data(tensor, offset, cell)) return NEVER_WRITTEN;
        note_read(view, &page->readers[within >> shift]);
        copy_cell(staged + i * size + done, writer ? page->bytes + within : tensor->bytes + offset, cell, size);
      }
    }
  }
  to_outputs(w, it, staged, size);
  return NULL;
}

OPERATION(load) {
  const Extent *extent;
  Suspicion suspicion = locate(w, it, &extent);
  if (NUMBER(IS_COUNTED)) count_instruction(w, NUMBER(SIZE));
  if (suspicion || !extent) {
    for (int word = 0; word < it->outputs; word++) memset(OUTPUT(word), 0, w->lanes * sizeof(uint32_t));
    return suspicion;
  }
  const Tensor *tensor = &w->launch->tensors[extent->tensor];
  w->tensors_read[extent->tensor] = true;
  if (tensor->notes_reads) BY_SIZE(load_stamped, w, it, extent->tensor)
  BY_SIZE(load_unwritten, w, it, tensor)
}

ALWAYS_INLINE Suspicion store_stamped(Worker *w, const Instruction *it, int index, int size) {
  STAGE(staged);
  int shift = w->launch->tensors[index].cell_shift, cell = 1 << shift;
  int64_t base = (int64_t)w->launch->tensors[index].bytes;
  from_inputs(w, it, staged, size);
  for (int wave = 0, lanes = w->launch->wave_size; wave < w->waves; wave++) {
    Viewpoint view = viewpoint(w, wave, true);
    Page *whole = take_fresh_run(w, wave, index, size, true);
    if (whole) {
      memcpy(whole->bytes + (w->addresses[wave * lanes] - base) % PAGE_BYTES, staged + wave * lanes * size, lanes * size);
      continue;
    }
    EACH_LANE_OF(i, wave) for (int done = 0; w->touching[i] && done < size; done += cell) {
      uint64_t offset = w->addresses[i] - base + done, within = offset % PAGE_BYTES;
      const uint8_t *bytes = staged + i * size + done;
      Page *page = page_at(w, index, offset);
      if (!page) return "too little memory";
      if (page->readers && is_unordered(view, page->readers[within >> shift], view.read_floor)) return "a read may race";
      if (!note_write(view, &page->writers[within >> shift], page->bytes + within, bytes, cell)) return "writes may race";
      copy_cell(page->bytes + within, bytes, cell, size);
    }
  }
  return NULL;
}

OPERATION(store) {
  const Extent *extent;
  Suspicion suspicion = locate(w, it, &extent);
  if (NUMBER(IS_COUNTED)) count_instruction(w, NUMBER(SIZE));
  w->unwaited_in_global |= w->active_waves;
  if (suspicion || !extent) return suspicion;
  BY_SIZE(store_stamped, w, it, extent->tensor)
}

/* The compiler makes a wave wait for the copies that an access to LDS may alias. */
static Suspicion locate_in_lds(Worker *w, const Instruction *it) {
  const Extent *extent;
  Suspicion suspicion = locate(w, it, &extent);
  for (int wave = 0; w->queues && NUMBER(COPY_KINDS) && wave < w->waves; wave++)
    if (touches(w, wave)) await_copies(w, wave, NUMBER(COPY_KINDS));
  return suspicion;
}

/* Gives the compiler the commonest count of cells as a constant. */
#define BY_CELLS(function, size, ...)                                   \
  ((size) >> w->launch->lds_cell_shift == 1 ? function(__VA_ARGS__, size, 1) \
                                            : function(__VA_ARGS__, size, (size) >> w->launch->lds_cell_shift))

ALWAYS_INLINE Suspicion read_cells(Worker *w, uint8_t *staged, int size, int cells) {
  const uint8_t *lds = w->lds;
  const Stamp *writers = w->lds_writers;
  Stamp *readers = w->lds_readers;
  for (int wave = 0, shift = __builtin_ctz(size / cells); wave < w->waves; wave++) {
    Viewpoint view = viewpoint(w, wave, false);
    EACH_LANE_OF(i, wave) {
      int64_t offset = w->addresses[i];
      if (__builtin_expect(!w->touching[i], 0)) {
        memset(staged + i * size, 0, size);
        continue;
      }
      for (int cell = 0; cell < cells; cell++) {
        Stamp writer = writers[(offset >> shift) + cell];
        if (writer < view.start) return "a read of never-written LDS";
        if (__builtin_expect(writer >= view.write_floor, 0) && is_unordered(view, writer, view.write_floor))
          return "a read of LDS may race";
        note_read(view, &readers[(offset >> shift) + cell]);
      }
      memcpy(staged + i * size, lds + offset, size);
    }
  }
  return NULL;
}

ALWAYS_INLINE Suspicion read_lds(Worker *w, const Instruction *it, int size) {
  STAGE(staged);
  Suspicion suspicion = BY_CELLS(read_cells, size, w, staged);
  if (!suspicion) to_outputs(w, it, staged, size);
  return suspicion;
}

OPERATION(load_lds) {
  Suspicion suspicion = locate_in_lds(w, it);
  if (suspicion) return suspicion;
  BY_SIZE(read_lds, w, it)
}

/* A copy's bytes go in at once, but any access to them is a suspicion until it has landed. */
ALWAYS_INLINE Suspicion write_cells(Worker *w, const uint8_t *staged, bool is_copy, int size, int cells) {
  uint8_t *lds = w->lds;
  Stamp *writers = w->lds_writers;
  const Stamp *readers = w->lds_readers;
  for (int wave = 0, bytes = size / cells, shift = __builtin_ctz(bytes); wave < w->waves; wave++) {
    Viewpoint view = viewpoint(w, wave, false);
    EACH_LANE_OF(i, wave) {
      if (!w->touching[i]) continue;
      int64_t offset = w->addresses[i];
      for (int cell = 0; cell < cells; cell++) {
        Stamp *writer = &writers[(offset >> shift) + cell];
        if (is_unordered(view, readers[(offset >> shift) + cell], view.read_floor)) return "a read of LDS may race";
        if (is_copy ? is_unordered(view, *writer, view.write_floor)
                    : !note_write(view, writer, lds + offset + cell * bytes, staged + i * size + cell * bytes, bytes))
          return "writes to LDS may race";
        if (is_copy) *writer = IN_FLIGHT;
      }
      memcpy(lds + offset, staged + i * size, size);
    }
  }
  return NULL;
}

ALWAYS_INLINE Suspicion write_lds(Worker *w, const Instruction *it, bool is_copy, int size) {
  STAGE(staged);
  from_inputs(w, it, staged, size);
  return BY_CELLS(write_cells, size, w, staged, is_copy);
}

OPERATION(store_lds) {
  Suspicion suspicion = locate_in_lds(w, it);
  if (suspicion) return suspicion;
  for (int wave = 0; wave < w->waves; wave++) w->unwaited_in_lds |= (uint32_t)touches(w, wave) << wave;
  BY_SIZE(write_lds, w, it, false)
}

OPERATION(copy_to_lds) {
  const Extent *extent;
  Suspicion suspicion = locate(w, it, &extent);
  if (suspicion || (suspicion = issue_copies(w, NUMBER(SIZE), NUMBER(COPY_KINDS)))) return suspicion;
  BY_SIZE(write_lds, w, it, true)
}
