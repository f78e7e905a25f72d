/* A small harness for the tests of the C API, which are C so that they prove the headers to be. */
#ifndef MXNET_TESTS_CHECK_H_
#define MXNET_TESTS_CHECK_H_

#include <stdbool.h>

void add_test(const char* name, void (*body)(void));
/* Ends the test. */
_Noreturn void fail_test(const char* file, int line, const char* what, const char* detail);
_Noreturn void skip_test(const char* reason);
void check_fails(const char* file, int line, const char* call, int status, const char* words);

/* A path in a folder that is removed after the tests. It lasts as long. */
const char* scratch_path(const char* name);

#define TEST(name)                                                                     \
  static void name(void);                                                              \
  __attribute__((constructor)) static void add_##name(void) { add_test(#name, name); } \
  static void name(void)

#define CHECK(condition) ((condition) ? (void)0 : fail_test(__FILE__, __LINE__, #condition, ""))
#define OK(call) ((call) == 0 ? (void)0 : fail_test(__FILE__, __LINE__, #call, MXGetLastError()))
/* The call returns -1, and the message holds `words`. */
#define FAILS(call, words) check_fails(__FILE__, __LINE__, #call, (call), (words))

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
/* A list in place, such as LIST(float, 1, 2). */
#define LIST(type, ...) ((type[]){__VA_ARGS__})

#endif /* MXNET_TESTS_CHECK_H_ */
