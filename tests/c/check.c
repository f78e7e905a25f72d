/* Runs every test, or those whose names hold the first argument. */
#include "check.h"

#include <ftw.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mxnet/c_api.h"

enum { kMaxTests = 512, kMaxPaths = 256, kPathSize = 512 };
enum Outcome { kPassed, kFailed, kSkipped };

static struct {
  const char* name;
  void (*body)(void);
} tests[kMaxTests];
static int num_tests;
static const char* current;
static jmp_buf end_of_test;
static char folder[kPathSize / 2];

/* LLVM's OpenMP loses a block as it is loaded, when it reads the processor's layout. */
const char* __lsan_default_suppressions(void) { /* NOLINT(bugprone-reserved-identifier) */
  return "leak:___kmp_allocate_align";
}

const char* __lsan_default_options(void) { /* NOLINT(bugprone-reserved-identifier) */
  return "print_suppressions=0";
}

void add_test(const char* name, void (*body)(void)) {
  if (num_tests == kMaxTests) abort();
  tests[num_tests].name = name;
  tests[num_tests++].body = body;
}

void fail_test(const char* file, int line, const char* what, const char* detail) {
  printf("%s:%d: %s failed: %s\n  %s\n", file, line, current, what, detail);
  longjmp(end_of_test, kFailed);
}

void skip_test(const char* reason) {
  printf("%s skipped: %s\n", current, reason);
  longjmp(end_of_test, kSkipped);
}

void check_fails(const char* file, int line, const char* call, int status, const char* words) {
  if (status != -1) fail_test(file, line, call, "it did not fail");
  if (strstr(MXGetLastError(), words) == NULL) fail_test(file, line, words, MXGetLastError());
}

const char* scratch_path(const char* name) {
  static char paths[kMaxPaths][kPathSize];
  static int used;
  CHECK(used < kMaxPaths);
  CHECK(snprintf(paths[used], kPathSize, "%s/%s", folder, name) < kPathSize);
  return paths[used++];
}

static int remove_entry(const char* path, const struct stat* status, int kind, struct FTW* place) {
  (void)status, (void)kind, (void)place;
  return remove(path);
}

static enum Outcome run(void (*body)(void)) {
  switch (setjmp(end_of_test)) {
    case kFailed:
      return kFailed;
    case kSkipped:
      return kSkipped;
    default:
      body();
      return kPassed;
  }
}

int main(int argc, char** argv) {
  const char* parent = getenv("TMPDIR");
  snprintf(folder, sizeof folder, "%s/mxnet-c-tests-XXXXXX", parent != NULL ? parent : "/tmp");
  if (mkdtemp(folder) == NULL) return perror(folder), 1;
  int counts[3] = {0};
  for (int i = 0; i < num_tests; ++i) {
    current = tests[i].name;
    if (argc < 2 || strstr(current, argv[1]) != NULL) ++counts[run(tests[i].body)];
    fflush(stdout);
  }
  nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  printf("%d passed, %d failed, %d skipped\n", counts[kPassed], counts[kFailed], counts[kSkipped]);
  fflush(stdout); /* The sanitizer ends a process that leaks without doing so. */
  return counts[kFailed] > 0 || counts[kPassed] == 0;
}
