/* The check for races. It allows less than the race detector does: only a barrier orders two waves, and nothing
 * orders two workgroups. */
#ifndef IRGUARD_STAMPS_H
#define IRGUARD_STAMPS_H

#include "vm.h"

enum {
  SEVERAL_WAVES = 32,
  WAVE_BITS = 63,
  HELD_OTHER_BYTES = 64, /* so a write of the bytes that are there now may still race with an earlier one */
  ONE_TICK = 128,
};
static const Stamp IN_FLIGHT = ~(Stamp)0, LATEST_TIME = ~(Stamp)0 - 4 * ONE_TICK;

/* What one wave needs to judge its accesses to LDS, or to a tensor. */
typedef struct {
  Stamp own, start, read_floor, write_floor;
  bool is_shared; /* with other workgroups */
} Viewpoint;

static inline Viewpoint viewpoint(const Worker *w, int wave, bool is_shared) {
  Stamp write_floor = is_shared ? w->floors.global_writes : w->floors.lds_writes;
  return (Viewpoint){w->now | wave, w->start, w->floors.reads, write_floor, is_shared};
}

static inline bool is_of_another_group(Viewpoint view, Stamp stamp) {
  return view.is_shared && stamp && stamp < view.start;
}

static inline bool is_unordered(Viewpoint view, Stamp stamp, Stamp floor) {
  return (stamp >= floor && (stamp ^ view.own) & WAVE_BITS) || is_of_another_group(view, stamp);
}

static inline Stamp of_several_waves(Viewpoint view) { return (view.own & ~WAVE_BITS) | SEVERAL_WAVES; }

static inline void note_read(Viewpoint view, Stamp *reader) {
  if (!is_of_another_group(view, *reader))
    *reader = is_unordered(view, *reader, view.read_floor) ? of_several_waves(view) : view.own;
}

/* Says whether the write is safe. It may be unordered with earlier ones only if they all wrote these same bytes. */
static inline bool note_write(Viewpoint view, Stamp *writer, const uint8_t *held, const uint8_t *written, int size) {
  Stamp earlier = *writer;
  if (earlier < (view.is_shared ? ONE_TICK : view.write_floor)) {
    *writer = view.own;
    return true;
  }
  bool has_changed = earlier & HELD_OTHER_BYTES || memcmp(held, written, size);
  if (!is_unordered(view, earlier, view.write_floor)) {
    *writer = view.own | (has_changed ? HELD_OTHER_BYTES : 0);
    return true;
  }
  if (!is_of_another_group(view, earlier)) *writer = of_several_waves(view);
  return !has_changed;
}

#endif
