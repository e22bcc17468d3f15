/* From an access's operands to each lane's address, and the checks of bounds and alignment. The rules for descriptors
 * are those of kernel/buffer_descriptors.py. */
#include "vm.h"

static const uint32_t MASKED_LDS = 0x7FFFFFFF, MASKED_OFFSET = 0x80000000, MASKED_SPAN = 1 << 20;
static const uint32_t MASKING_SIZE = 0x7FFFFFFE; /* of each of Triton's descriptors */

static Suspicion through_descriptor(Worker *w, const Instruction *it) {
  const uint32_t *low = INPUT(0), *high = INPUT(1), *records = INPUT(2), *flags = INPUT(3);
  const uint32_t *offset = INPUT(4), *scalar_offset = INPUT(5), *active = w->active;
  enum Form form = NUMBER(FORM);
  int64_t size = NUMBER(SIZE), least_part = size < 4 ? size : 4;
  uint32_t format = form == CDNA_BUFFER ? 15 << 15 : form == RDNA_BUFFER ? 63 << 12 : 0;
  uint32_t checks_bytes = form == RDNA_BUFFER ? 3 << 28 : 0, is_unusual = 0, is_clipped = 0;
  int64_t *addresses = w->addresses;
  uint32_t *touching = w->touching;
  EACH_LANE(i) {
    int64_t total = (int64_t)offset[i] + scalar_offset[i], room = records[i] - total;
    uint32_t fits = -(uint32_t)(room >= size), is_masked = offset[i] - MASKED_OFFSET < MASKED_SPAN;
    uint32_t is_unbound = (format != 0) & !(flags[i] & format);
    is_unusual |=
        active[i] & (high[i] >> 31 | (flags[i] & (3u << 30 | 1 << 23)) | (~flags[i] & checks_bytes) | is_unbound);
    is_clipped |= active[i] & ~fits & ((room >= least_part) | ((records[i] == MASKING_SIZE) & !is_masked));
    addresses[i] = joined(low[i], high[i] & 0xFFFF) + total, touching[i] = active[i] & fits;
  }
  return is_unusual ? "an unusual descriptor" : is_clipped ? "a descriptor clips part of an access" : NULL;
}

static void through_pointer(Worker *w, const Instruction *it) {
  const uint32_t *low = INPUT(0), *active = w->active;
  int64_t *addresses = w->addresses;
  uint32_t *touching = w->touching;
  if (NUMBER(FORM) == LDS_POINTER) {
    EACH_LANE(i) addresses[i] = low[i], touching[i] = low[i] - MASKED_LDS <= MASKED_SPAN ? 0 : active[i];
  } else {
    const uint32_t *high = INPUT(1);
    EACH_LANE(i) addresses[i] = joined(low[i], high[i]), touching[i] = active[i];
  }
}

/* Only an address between the two is neither negative, nor leaves a negative distance to one of them. */
static bool is_between(const Worker *w, int64_t first, int64_t last) {
  const int64_t *addresses = w->addresses;
  const uint32_t *touching = w->touching;
  int64_t signs = 0;
  EACH_LANE(i) signs |= (addresses[i] | (addresses[i] - first) | (last - addresses[i])) & (int32_t)touching[i];
  return signs >= 0;
}

static bool is_in_runs(const Worker *w, const Extent *extent, int size) {
  for (int i = 0; i < w->lanes; i++) {
    if (!w->touching[i]) continue;
    uint64_t offset = w->addresses[i] - extent->start;
    for (int level = 0; level < extent->levels; level++) {
      if (offset / extent->strides[level] >= (uint64_t)extent->counts[level]) return false;
      offset %= extent->strides[level];
    }
    if ((int64_t)offset + size > extent->run) return false;
  }
  return true;
}

Suspicion locate(Worker *w, const Instruction *it, const Extent **found) {
  *found = NULL;
  if (NUMBER(FORM) <= POINTER) {
    through_pointer(w, it);
  } else {
    Suspicion suspicion = through_descriptor(w, it);
    if (suspicion) return suspicion;
  }
  const int64_t *addresses = w->addresses;
  const uint32_t *touching = w->touching;
  uint32_t any = 0, bits = 0;
  int size = NUMBER(SIZE);
  EACH_LANE(i) any |= touching[i], bits |= (uint32_t)addresses[i] & touching[i];
  if (!any) return NULL;
  if (bits & (NUMBER(ALIGNMENT) - 1)) return "a misaligned access";
  const Extent *extent = w->launch->extents + NUMBER(FIRST_EXTENT);
  for (const Extent *end = extent + NUMBER(EXTENT_COUNT); extent != end; extent++) {
    if (!is_between(w, extent->start, extent->end - size) || (extent->levels && !is_in_runs(w, extent, size))) continue;
    bool is_in_lds = NUMBER(FORM) == LDS_POINTER;
    int cell_shift = is_in_lds ? w->launch->lds_cell_shift : w->launch->tensors[extent->tensor].cell_shift;
    *found = extent;
    return (bits | size) & ((1 << cell_shift) - 1) ? "an access to part of a cell" : NULL;
  }
  return "an access out of bounds";
}
