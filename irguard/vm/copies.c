/* Copies to LDS in flight. They land when emulator/memory/copies.py says: in order, as their wave waits for them. */
#include <stdlib.h>

#include "stamps.h"

enum { WIDEST_INSTRUCTION = 16 };

static Copy *copy_at(CopyQueue *queue, uint32_t place) { return &queue->copies[place % MOST_COPIES]; }

/* Unlike a store, a copy is not excused if another wave writes the same bytes. */
static void land_first(Worker *w, int wave) {
  const Copy *copy = copy_at(&w->queues[wave], w->queues[wave].first++);
  int shift = w->launch->lds_cell_shift;
  for (int lane = 0; lane < copy->lanes; lane++)
    for (int cell = 0; cell < copy->size >> shift; cell++)
      w->lds_writers[(copy->offsets[lane] >> shift) + cell] = w->now | wave | HELD_OTHER_BYTES;
}

static void land_up_to(Worker *w, int wave, int64_t number) {
  CopyQueue *queue = &w->queues[wave];
  while (queue->first != queue->end && copy_at(queue, queue->first)->number <= number) land_first(w, wave);
}

void land_all_copies(Worker *w) {
  for (int wave = 0; w->queues && wave < w->waves; wave++) land_up_to(w, wave, INT64_MAX);
}

/* Only differences between counts matter, so nothing need be counted before the first copy. */
void count_instruction(Worker *w, int size) {
  for (int wave = 0; w->queues && wave < w->waves; wave++)
    if (is_active(w, wave)) w->queues[wave].issued += (size + WIDEST_INSTRUCTION - 1) / WIDEST_INSTRUCTION;
}

Suspicion issue_copies(Worker *w, int size, uint32_t kind) {
  if (!w->queues && !(w->queues = calloc(w->waves, sizeof *w->queues))) return "too little memory";
  int wave_size = w->launch->wave_size;
  for (int wave = 0; wave < w->waves; wave++) {
    CopyQueue *queue = &w->queues[wave];
    if (queue->end - queue->first == MOST_COPIES) return "too many copies in flight";
    Copy *copy = copy_at(queue, queue->end);
    copy->number = queue->issued, copy->mark = queue->marks + 1, copy->kind = kind, copy->size = size, copy->lanes = 0;
    for (int i = wave * wave_size; i < (wave + 1) * wave_size; i++)
      if (w->touching[i]) copy->offsets[copy->lanes++] = w->addresses[i];
    queue->end += copy->lanes > 0;
  }
  return NULL;
}

void await_copies(Worker *w, int wave, uint32_t kinds) {
  CopyQueue *queue = &w->queues[wave];
  for (uint32_t place = queue->end; place != queue->first; place--) {
    if (copy_at(queue, place - 1)->kind & kinds) {
      land_up_to(w, wave, copy_at(queue, place - 1)->number);
      return;
    }
  }
}

#define EACH_WAITING_WAVE(wave)                            \
  for (int wave = 0; w->queues && wave < w->waves; wave++) \
    if (is_active(w, wave))

OPERATION(wait_for_tracked_copies) {
  EACH_WAITING_WAVE(wave) await_copies(w, wave, ~0u);
  return NULL;
}

/* The number is how many may stay in flight, here and for marks. */
OPERATION(wait_for_count) {
  EACH_WAITING_WAVE(wave) land_up_to(w, wave, w->queues[wave].issued - NUMBER(0));
  return NULL;
}

OPERATION(wait_for_marks) {
  EACH_WAITING_WAVE(wave) {
    CopyQueue *queue = &w->queues[wave];
    while (queue->first != queue->end && copy_at(queue, queue->first)->mark <= queue->marks - NUMBER(0))
      land_first(w, wave);
  }
  return NULL;
}

OPERATION(mark) {
  EACH_WAITING_WAVE(wave) w->queues[wave].marks++;
  return NULL;
}
