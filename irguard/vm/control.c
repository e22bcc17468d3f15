/* Workers, blocks, edges and barriers. Blocks are in the interpreter's order, and each has a mask of waiting lanes. */
#include <stdlib.h>

#include "stamps.h"

static void *aligned(size_t bytes) { return aligned_alloc(64, (bytes | 63) + 1); }

static int32_t count_of(const Worker *w, const uint32_t *mask) {
  int32_t count = 0;
  EACH_LANE(i) count += mask[i] & 1;
  return count;
}

static void note_active_waves(Worker *w) {
  int size = w->launch->wave_size;
  w->active_waves = 0, w->has_partial_wave = false;
  for (int wave = 0; wave < w->waves; wave++) {
    int count = 0;
    for (int lane = 0; lane < size; lane++) count += w->active[wave * size + lane] & 1;
    w->active_waves |= (uint32_t)(count > 0) << wave;
    w->has_partial_wave |= count > 0 && count < size;
  }
}

/* Numbers: the block, the instruction after its last, and its steps as the interpreter counts them. */
OPERATION(block) {
  const Launch *launch = w->launch;
  int32_t block = NUMBER(0), count = w->pending_counts[block];
  if (!count) {
    w->next = launch->code + NUMBER(1);
    return NULL;
  }
  w->pending_counts[block] = 0, w->active_count = count;
  if (count == launch->threads) {
    w->active = w->present;
    w->active_waves = ~0u >> (MOST_WAVES - w->waves), w->has_partial_wave = count != w->lanes;
  } else {
    w->active = memcpy(w->running, w->pending + (int64_t)block * w->lanes, w->lanes * sizeof(uint32_t));
    note_active_waves(w);
  }
  w->cost += launch->block_costs[block], w->steps += NUMBER(2);
  if (w->cost > w->cost_limit) return "it costs more than it is allowed";
  return w->steps > launch->step_budget ? "a workgroup takes very long" : NULL;
}

/* The lanes for which the input is true leave by this edge, or with no input all that are left.
 * Numbers: the edge, its target, and the instruction after its moves. */
OPERATION(edge) {
  uint32_t *leaving = w->leaving;
  const uint32_t *active = w->active;
  int32_t count = w->active_count, target = NUMBER(1);
  if (it->inputs) {
    const uint32_t *condition = INPUT(0);
    EACH_LANE(i) leaving[i] = active[i] & -condition[i];
    count = count_of(w, leaving);
  } else if (count && count != w->launch->threads) {
    memcpy(leaving, active, w->lanes * sizeof *leaving);
  }
  if (!count) {
    w->next = w->launch->code + NUMBER(2);
    return NULL;
  }
  w->edges_taken[NUMBER(0)] = true, w->leaving_count = count, w->active_count -= count;
  if (count != w->launch->threads) {
    uint32_t *pending = w->pending + (int64_t)target * w->lanes, *running = w->running;
    uint32_t kept = w->pending_counts[target] ? ~0u : 0;
    EACH_LANE(i) pending[i] = (pending[i] & kept) | leaving[i], running[i] = active[i] & ~leaving[i];
    w->active = running;
  }
  w->pending_counts[target] += count;
  return NULL;
}

/* For the lanes that have just taken an edge, each input goes to the output in its place. */
OPERATION(move) {
  const uint32_t *leaving = w->leaving;
  for (int place = 0; place < it->outputs; place++) {
    uint32_t *to = OUTPUT(place);
    const uint32_t *from = INPUT(place);
    if (w->leaving_count == w->launch->threads) {
      EACH_LANE(i) to[i] = from[i];
    } else {
      EACH_LANE(i) to[i] = (from[i] & leaving[i]) | (to[i] & ~leaving[i]);
    }
  }
  return NULL;
}

/* Numbers: a loop's header, and its first instruction. */
OPERATION(repeat) {
  if (w->pending_counts[NUMBER(0)]) w->next = w->launch->code + NUMBER(1);
  return NULL;
}

OPERATION(trap) { return "it reached a trap"; }

static Suspicion tick(Worker *w) {
  w->now += ONE_TICK;
  return w->now > LATEST_TIME ? "its stamps ran out" : NULL;
}

/* A barrier orders stores only if every wave has waited for its own. */
OPERATION(arrive) {
  if (w->active_count != w->launch->threads) return "some lanes miss a barrier";
  Suspicion suspicion = tick(w);
  w->floors_at_barrier.reads = w->now;
  if (!w->unwaited_in_lds) w->floors_at_barrier.lds_writes = w->now;
  if (!w->unwaited_in_global || w->launch->barrier_completes_stores) w->floors_at_barrier.global_writes = w->now;
  return suspicion;
}

OPERATION(depart) {
  w->floors = w->floors_at_barrier;
  return w->active_count == w->launch->threads ? NULL : "some lanes miss a barrier";
}

OPERATION(wait_for_lds) {
  w->unwaited_in_lds &= ~w->active_waves;
  return NULL;
}

OPERATION(wait_for_stores) {
  w->unwaited_in_global &= ~w->active_waves;
  return NULL;
}

static Suspicion run_group(Worker *w, int64_t place) {
  const Launch *launch = w->launch;
  for (int axis = 0; axis < 3; axis++) w->group[axis] = place % launch->grid[axis], place /= launch->grid[axis];
  Suspicion suspicion = tick(w);
  w->start = w->now;
  w->floors = w->floors_at_barrier = (Floors){w->now, w->now, w->now};
  w->steps = w->unwaited_in_lds = w->unwaited_in_global = 0;
  w->pending_counts[0] = launch->threads;
  for (w->next = launch->code; !suspicion && w->next != launch->code + launch->code_length;) {
    const Instruction *it = w->next++;
    suspicion = it->run(w, it);
  }
  land_all_copies(w);
  return suspicion;
}

/* Runs the workgroups at these places in the grid, and stops once the worker's cost is past the limit. */
Suspicion vm_run(Worker *w, const int64_t *places, int64_t count, int64_t limit) {
  w->cost_limit = limit;
  for (int64_t next = 0; next < count; next++, w->finished_groups++) {
    Suspicion suspicion = run_group(w, places[next]);
    if (suspicion) return suspicion;
  }
  return NULL;
}

void vm_free(Worker *w) {
  free_pages(w);
  void *parts[] = {w->edges_taken, w->tensors_read, w->planes, w->pending, w->pending_counts, w->lds, w->lds_writers,
                   w->lds_readers, w->pages,        w->queues, w};
  for (size_t part = 0; part < sizeof parts / sizeof *parts; part++) free(parts[part]);
}

/* NULL if there is not the memory. */
Worker *vm_new(const Launch *launch) {
  Worker *w = calloc(1, sizeof *w);
  if (!w) return NULL;
  size_t plane = launch->lanes * sizeof(uint32_t), cells = (launch->lds_bytes >> launch->lds_cell_shift) + 1;
  w->launch = launch, w->lanes = launch->lanes, w->waves = launch->lanes / launch->wave_size;
  bool has_all =
      (w->edges_taken = calloc(launch->edge_count + 1, 1)) && (w->tensors_read = calloc(launch->tensor_count + 1, 1)) &&
      (w->planes = aligned(launch->plane_count * plane)) && (w->pending = aligned((launch->block_count + 3) * plane)) &&
      (w->pending_counts = calloc(launch->block_count, sizeof *w->pending_counts)) &&
      (w->lds = malloc(launch->lds_bytes + 1)) && (w->lds_writers = calloc(cells, sizeof(Stamp))) &&
      (w->lds_readers = calloc(cells, sizeof(Stamp))) &&
      (w->pages = calloc(launch->tensor_count + 1, sizeof *w->pages));
  if (!has_all) {
    vm_free(w);
    return NULL;
  }
  memcpy(w->planes, launch->constants, launch->constant_count * plane);
  w->present = w->pending + (int64_t)launch->block_count * w->lanes;
  w->running = w->present + w->lanes, w->leaving = w->running + w->lanes;
  EACH_LANE(i) w->present[i] = i < launch->threads ? ~0u : 0;
  return w;
}
