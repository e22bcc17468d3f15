/* Enough of libamdhip64 to load a code object and note each launch. Nothing runs. */
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { INVALID_VALUE = 1, INVALID_IMAGE = 200, NOT_FOUND = 500 };
struct function { const Elf64_Ehdr *image; const char *name; };

static struct function functions[256];
static int function_count, last_error;
char noted[1 << 16];
int refuse_launches;

static int fail(int error) { return last_error = error; }
int hipGetLastError(void) { int error = last_error; last_error = 0; return error; }
const char *hipGetErrorName(int error) { return error == INVALID_VALUE ? "hipErrorInvalidValue" : "another error"; }
const char *hipGetErrorString(int error) { return hipGetErrorName(error); }
int hipModuleUnload(void *module) { return 0; }
int hipStreamCreate(uintptr_t *stream) { *stream = 1; return 0; }
int hipStreamSynchronize(uintptr_t stream) { return 0; }
int hipStreamDestroy(uintptr_t stream) { return 0; }

int hipModuleLoadData(const Elf64_Ehdr **module, const Elf64_Ehdr *image) {
  if (memcmp(image, ELFMAG, SELFMAG) || image->e_machine != EM_AMDGPU || image->e_type != ET_DYN)
    return fail(INVALID_IMAGE);
  *module = image;
  return 0;
}

int hipModuleGetFunction(struct function **function, const Elf64_Ehdr *image, const char *name) {
  char descriptor[512];
  int length = snprintf(descriptor, sizeof descriptor, "%s.kd", name);
  if (!image || !memmem(image, image->e_shoff, descriptor, length + 1)) return fail(NOT_FOUND);
  *function = &functions[function_count++ % 256];
  **function = (struct function){image, strdup(name)};
  return 0;
}

int hipModuleLaunchKernel(struct function *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                          unsigned bz, unsigned lds, uintptr_t stream, uintptr_t **args, void **extra) {
  if (!function || refuse_launches) return fail(INVALID_VALUE);
  size_t used = strlen(noted);
  snprintf(noted + used, sizeof noted - used, "%#x %s (%u, %u, %u) (%u, %u, %u) %u %lu %lu\n",
           function->image->e_flags & 0xff, function->name, gx, gy, gz, bx, by, bz, lds, stream, *args[0]);
  return 0;
}
