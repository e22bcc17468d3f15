/* Loads and stores. Each lane's bytes are a word from each of a few planes. */
#include <stdlib.h>

#include "stamps.h"

enum { MOST_WORDS = 32 };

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

#define EACH_TOUCHING_LANE(i, wave)                                                           \
  for (int i = (wave) * w->launch->wave_size, end_ = i + w->launch->wave_size; i < end_; i++) \
    if (w->touching[i])

ALWAYS_INLINE int words_in(int size) { return (size + 3) / 4; }

/* A load's outputs, or a store's last inputs. */
ALWAYS_INLINE void find_planes(Worker *w, const Instruction *it, uint32_t **planes, int size) {
  int first = it->outputs ? 0 : it->inputs - words_in(size);
  for (int word = 0; word < words_in(size); word++) planes[word] = PLANE(first + word);
}

ALWAYS_INLINE void to_lane(uint32_t **planes, int lane, const uint8_t *bytes, int size) {
  for (int word = 0; word < words_in(size); word++) {
    uint32_t value = 0;
    memcpy(&value, bytes + 4 * word, size - 4 * word < 4 ? size - 4 * word : 4);
    planes[word][lane] = value;
  }
}

ALWAYS_INLINE void from_lane(uint32_t **planes, int lane, uint32_t *words, int size) {
  for (int word = 0; word < words_in(size); word++) words[word] = planes[word][lane];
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
  uint8_t lacking = 0;
  for (int byte = 0; tensor->history && byte < size; byte++)
    lacking |= tensor->history[offset + byte] ^ tensor->has_data;
  return !lacking;
}

static void clear_outputs(Worker *w, const Instruction *it) {
  for (int word = 0; word < it->outputs; word++) memset(OUTPUT(word), 0, w->lanes * sizeof(uint32_t));
}

static bool touches(const Worker *w, int wave) {
  uint32_t any = 0;
  for (int lane = 0; lane < w->launch->wave_size; lane++) any |= w->touching[wave * w->launch->wave_size + lane];
  return any;
}

/* Whether all of a wave's lanes lie side by side, as in most elementwise kernels. */
static bool is_one_run(const Worker *w, int wave, int size) {
  int lanes = w->launch->wave_size;
  const int64_t *addresses = w->addresses + wave * lanes;
  const uint32_t *touching = w->touching + wave * lanes;
  if (addresses[lanes - 1] - addresses[0] != (lanes - 1) * size) return false;
  int64_t apart = 0;
  uint32_t all = ~0u;
  for (int64_t lane = 0, expected = addresses[0]; lane < lanes; lane++, expected += size)
    apart |= addresses[lane] ^ expected;
  for (int lane = 0; lane < lanes; lane++) all &= touching[lane];
  return all && !apart;
}

ALWAYS_INLINE void to_wave(uint32_t **planes, int first, int lanes, const uint8_t *bytes, int size) {
  if (size == 4)
    memcpy(planes[0] + first, bytes, 4 * lanes);
  else
    for (int lane = 0; lane < lanes; lane++) to_lane(planes, first + lane, bytes + lane * size, size);
}

ALWAYS_INLINE void from_wave(uint32_t **planes, int first, int lanes, uint8_t *bytes, int size) {
  uint32_t words[MOST_WORDS];
  if (size == 4)
    memcpy(bytes, planes[0] + first, 4 * lanes);
  else
    for (int lane = 0; lane < lanes; lane++)
      from_lane(planes, first + lane, words, size), memcpy(bytes + lane * size, words, size);
}

ALWAYS_INLINE Suspicion load_unwritten(Worker *w, const Instruction *it, const Tensor *tensor, int size) {
  uint32_t *planes[MOST_WORDS];
  find_planes(w, it, planes, size);
  for (int i = 0; tensor->history && i < w->lanes; i++)
    if (w->touching[i] && !holds_data(tensor, w->addresses[i] - (int64_t)tensor->bytes, size))
      return "a read of never-written memory";
  for (int wave = 0, lanes = w->launch->wave_size; wave < w->waves; wave++) {
    const uint8_t *run = (const uint8_t *)w->addresses[wave * lanes];
    if (is_one_run(w, wave, size))
      to_wave(planes, wave * lanes, lanes, run, size);
    else
      EACH_TOUCHING_LANE(i, wave) to_lane(planes, i, (const uint8_t *)w->addresses[i], size);
  }
  return NULL;
}

/* The page, if a wave's lanes are one run in it, on cells that nobody has written and no other wave has read. */
static Page *page_of_fresh_run(Worker *w, int wave, int index, int size, Viewpoint view) {
  const Tensor *tensor = &w->launch->tensors[index];
  int lanes = w->launch->wave_size, first = wave * lanes;
  int64_t offset = w->addresses[first] - (int64_t)tensor->bytes;
  uint32_t is_taken = 0;
  if (!is_one_run(w, wave, size) || offset % PAGE_BYTES + lanes * size > PAGE_BYTES) return NULL;
  Page *page = page_at(w, index, offset);
  int start = offset % PAGE_BYTES >> tensor->cell_shift, end = start + (lanes * size >> tensor->cell_shift);
  for (int cell = start; page && cell < end; cell++) is_taken |= page->writers[cell];
  for (int cell = start; page && page->readers && cell < end; cell++)
    is_taken |= (page->readers[cell] != 0) & (page->readers[cell] != view.own);
  return is_taken ? NULL : page;
}

static void stamp_run(Stamp *stamps, int64_t offset, int bytes, int shift, Stamp stamp) {
  for (int cell = 0; cell < bytes >> shift; cell++) stamps[(offset % PAGE_BYTES >> shift) + cell] = stamp;
}

ALWAYS_INLINE Suspicion load_stamped(Worker *w, const Instruction *it, int index, int size) {
  const Tensor *tensor = &w->launch->tensors[index];
  int shift = tensor->cell_shift, cell = 1 << shift;
  uint32_t *planes[MOST_WORDS];
  find_planes(w, it, planes, size);
  for (int wave = 0; wave < w->waves; wave++) {
    Viewpoint view = viewpoint(w, wave, true);
    Page *whole = page_of_fresh_run(w, wave, index, size, view);
    if (whole) {
      int lanes = w->launch->wave_size, first = wave * lanes;
      int64_t offset = w->addresses[first] - (int64_t)tensor->bytes;
      if (!holds_data(tensor, offset, lanes * size)) return "a read of never-written memory";
      stamp_run(whole->readers, offset, lanes * size, shift, view.own);
      to_wave(planes, first, lanes, tensor->bytes + offset, size);
      continue;
    }
    EACH_TOUCHING_LANE(i, wave) {
      uint8_t bytes[4 * MOST_WORDS];
      for (int done = 0; done < size; done += cell) {
        int64_t offset = w->addresses[i] - (int64_t)tensor->bytes + done, within = offset % PAGE_BYTES;
        Page *page = page_at(w, index, offset);
        if (!page) return "too little memory";
        Stamp writer = page->writers[within >> shift];
        if (is_unordered(view, writer, view.write_floor)) return "a read may race";
        if (!writer && !holds_data(tensor, offset, cell)) return "a read of never-written memory";
        note_read(view, &page->readers[within >> shift]);
        copy_cell(bytes + done, writer ? page->bytes + within : tensor->bytes + offset, cell, size);
      }
      to_lane(planes, i, bytes, size);
    }
  }
  return NULL;
}

OPERATION(load) {
  const Extent *extent;
  Suspicion suspicion = locate(w, it, &extent);
  if (NUMBER(IS_COUNTED)) count_instruction(w, NUMBER(SIZE));
  clear_outputs(w, it);
  if (suspicion || !extent) return suspicion;
  const Tensor *tensor = &w->launch->tensors[extent->tensor];
  w->tensors_read[extent->tensor] = true;
  if (tensor->notes_reads) BY_SIZE(load_stamped, w, it, extent->tensor)
  BY_SIZE(load_unwritten, w, it, tensor)
}

ALWAYS_INLINE Suspicion store_stamped(Worker *w, const Instruction *it, int index, int size) {
  const Tensor *tensor = &w->launch->tensors[index];
  int shift = tensor->cell_shift, cell = 1 << shift;
  uint32_t *planes[MOST_WORDS];
  find_planes(w, it, planes, size);
  for (int wave = 0; wave < w->waves; wave++) {
    Viewpoint view = viewpoint(w, wave, true);
    uint32_t words[MOST_WORDS];
    Page *whole = page_of_fresh_run(w, wave, index, size, view);
    if (whole) {
      int lanes = w->launch->wave_size, first = wave * lanes;
      int64_t offset = w->addresses[first] - (int64_t)tensor->bytes;
      stamp_run(whole->writers, offset, lanes * size, shift, view.own);
      from_wave(planes, first, lanes, whole->bytes + offset % PAGE_BYTES, size);
      continue;
    }
    EACH_TOUCHING_LANE(i, wave) {
      from_lane(planes, i, words, size);
      for (int done = 0; done < size; done += cell) {
        int64_t offset = w->addresses[i] - (int64_t)tensor->bytes + done, within = offset % PAGE_BYTES;
        const uint8_t *bytes = (const uint8_t *)words + done;
        Page *page = page_at(w, index, offset);
        if (!page) return "too little memory";
        if (page->readers && is_unordered(view, page->readers[within >> shift], view.read_floor))
          return "a read may race";
        if (!note_write(view, &page->writers[within >> shift], page->bytes + within, bytes, cell))
          return "writes may race";
        copy_cell(page->bytes + within, bytes, cell, size);
      }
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

ALWAYS_INLINE Suspicion read_lds(Worker *w, const Instruction *it, int size) {
  int shift = w->launch->lds_cell_shift, cells = size >> shift;
  uint32_t *planes[MOST_WORDS];
  find_planes(w, it, planes, size);
  for (int wave = 0; wave < w->waves; wave++) {
    Viewpoint view = viewpoint(w, wave, false);
    EACH_TOUCHING_LANE(i, wave) {
      int64_t offset = w->addresses[i];
      for (int64_t cell = offset >> shift, end = cell + cells; cell < end; cell++) {
        if (w->lds_writers[cell] < view.start) return "a read of never-written LDS";
        if (is_unordered(view, w->lds_writers[cell], view.write_floor)) return "a read of LDS may race";
        note_read(view, &w->lds_readers[cell]);
      }
      to_lane(planes, i, w->lds + offset, size);
    }
  }
  return NULL;
}

OPERATION(load_lds) {
  Suspicion suspicion = locate_in_lds(w, it);
  if (suspicion) return suspicion;
  clear_outputs(w, it);
  BY_SIZE(read_lds, w, it)
}

/* A copy's bytes go in at once, but any access to them is a suspicion until it has landed. */
ALWAYS_INLINE Suspicion write_lds(Worker *w, const Instruction *it, bool is_copy, int size) {
  int shift = w->launch->lds_cell_shift, cell = 1 << shift;
  uint32_t *planes[MOST_WORDS];
  find_planes(w, it, planes, size);
  for (int wave = 0; wave < w->waves; wave++) {
    Viewpoint view = viewpoint(w, wave, false);
    EACH_TOUCHING_LANE(i, wave) {
      uint32_t words[MOST_WORDS];
      from_lane(planes, i, words, size);
      for (int done = 0; done < size; done += cell) {
        int64_t offset = w->addresses[i] + done;
        Stamp *writer = &w->lds_writers[offset >> shift];
        if (is_unordered(view, w->lds_readers[offset >> shift], view.read_floor)) return "a read of LDS may race";
        if (is_copy ? is_unordered(view, *writer, view.write_floor)
                    : !note_write(view, writer, w->lds + offset, (const uint8_t *)words + done, cell))
          return "writes to LDS may race";
        if (is_copy) *writer = IN_FLIGHT;
      }
      memcpy(w->lds + w->addresses[i], words, size);
    }
  }
  return NULL;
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
