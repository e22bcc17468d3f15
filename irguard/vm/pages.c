/* What a worker has read and written in each tensor: comparing that with another worker's, and making it real. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "stamps.h"

#define EACH_PAGE(page, number, w, index)                                                                           \
  for (int64_t number = 0; (w)->pages[index] && number <= (w)->launch->tensors[index].size >> PAGE_SHIFT; number++) \
    for (Page *page = &(w)->pages[index][number]; page && page->writers; page = NULL)

/* Pages are cut from chunks, and some chunks are kept for the next launch: fresh memory costs more than filling it. */
enum { CHUNK_BYTES = 1 << 21, CHUNK_HEADER = 64, MOST_SPARE_CHUNKS = 64 };
struct Chunk {
  Chunk *next;
  size_t used;
};
static Chunk *spare_chunks[MOST_SPARE_CHUNKS];
static int spare_count;
static pthread_mutex_t spares_lock = PTHREAD_MUTEX_INITIALIZER;

static void *allocate(Worker *w, size_t bytes) {
  if (!w->chunks || w->chunks->used + bytes > CHUNK_BYTES) {
    pthread_mutex_lock(&spares_lock);
    Chunk *chunk = spare_count ? spare_chunks[--spare_count] : NULL;
    pthread_mutex_unlock(&spares_lock);
    if (!chunk && !(chunk = aligned_alloc(CHUNK_BYTES, CHUNK_BYTES))) return NULL;
    if (w->chunks) madvise(chunk, CHUNK_BYTES, MADV_HUGEPAGE);
    *chunk = (Chunk){w->chunks, CHUNK_HEADER};
    w->chunks = chunk;
  }
  w->chunks->used += bytes;
  return (char *)w->chunks + w->chunks->used - bytes;
}

void free_pages(Worker *w) {
  for (int tensor = 0; w->pages && tensor < w->launch->tensor_count; tensor++) free(w->pages[tensor]);
  pthread_mutex_lock(&spares_lock);
  for (Chunk *chunk; (chunk = w->chunks);) {
    w->chunks = chunk->next;
    if (spare_count < MOST_SPARE_CHUNKS)
      spare_chunks[spare_count++] = chunk;
    else
      free(chunk);
  }
  pthread_mutex_unlock(&spares_lock);
}

Page *new_page(Worker *w, int index, int64_t number) {
  const Tensor *tensor = &w->launch->tensors[index];
  if (!w->pages[index] && !(w->pages[index] = calloc((tensor->size >> PAGE_SHIFT) + 1, sizeof(Page)))) return NULL;
  size_t cells = PAGE_BYTES >> tensor->cell_shift, stamps = tensor->notes_reads ? 2 * cells : cells;
  Stamp *block = allocate(w, stamps * sizeof(Stamp) + (tensor->is_written ? PAGE_BYTES : 0));
  if (!block) return NULL;
  memset(block, 0, stamps * sizeof(Stamp));
  w->pages[index][number] = (Page){block, tensor->notes_reads ? block + cells : NULL, (uint8_t *)(block + stamps)};
  return &w->pages[index][number];
}

static bool pages_conflict(const Page *one, Page *other, int shift) {
  for (int cell = 0; cell < PAGE_BYTES >> shift; cell++) {
    Stamp first = one->writers[cell], second = other->writers[cell];
    if (one->readers && ((first && other->readers[cell]) || (second && one->readers[cell]))) return true;
    if (!first || !second) continue;
    if ((first | second) & HELD_OTHER_BYTES ||
        memcmp(one->bytes + (cell << shift), other->bytes + (cell << shift), 1 << shift))
      return true;
    other->writers[cell] = 0;
  }
  return false;
}

/* Workgroups of two workers are never ordered. Where both wrote the same bytes, the second forgets that it did. */
Suspicion vm_compare(const Worker *one, Worker *other) {
  for (int index = 0; index < one->launch->tensor_count; index++) {
    if (!other->pages[index]) continue;
    EACH_PAGE(page, number, one, index) {
      Page *theirs = &other->pages[index][number];
      if (theirs->writers && pages_conflict(page, theirs, one->launch->tensors[index].cell_shift))
        return "workgroups may race";
    }
  }
  return NULL;
}

/* Moves `*start` to the next stamped cell, and gives the end of its run. At the page's end, that equals `*start`. */
static int next_run(const Stamp *stamps, int cells, int *start) {
  int stamped = 0;
  for (int cell = 0; !*start && cell < cells; cell++) stamped += stamps[cell] != 0;
  if (stamped == cells) return cells;
  while (*start < cells && !stamps[*start]) ++*start;
  int end = *start;
  while (end < cells && stamps[end]) end++;
  return end;
}

#define EACH_RUN(start, end, stamps, shift) \
  for (int start = 0, end; (end = next_run(stamps, PAGE_BYTES >> (shift), &start)) > start; start = end)

/* The runs of bytes that were written, or read, as starts and ends. Gives their count, and stores as many as fit. */
int64_t vm_runs(const Worker *w, int index, bool were_read, int64_t (*runs)[2], int64_t room) {
  int shift = w->launch->tensors[index].cell_shift;
  int64_t count = 0, last_end = -1;
  EACH_PAGE(page, number, w, index) {
    const Stamp *stamps = were_read ? page->readers : page->writers;
    if (!stamps) break;
    EACH_RUN(start, end, stamps, shift) {
      int64_t first = number * PAGE_BYTES + (start << shift);
      if (first != last_end && ++count <= room) runs[count - 1][0] = first;
      last_end = number * PAGE_BYTES + (end << shift);
      if (count <= room) runs[count - 1][1] = last_end;
    }
  }
  return count;
}

void vm_commit(const Worker *w, int index) {
  const Tensor *tensor = &w->launch->tensors[index];
  int shift = tensor->cell_shift;
  EACH_PAGE(page, number, w, index) {
    EACH_RUN(start, end, page->writers, shift)
      memcpy(tensor->bytes + number * PAGE_BYTES + (start << shift), page->bytes + (start << shift),
             (end - start) << shift);
  }
}
