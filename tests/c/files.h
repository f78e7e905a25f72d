/* Small files for tests to read and check. */
#ifndef MXNET_TESTS_FILES_H_
#define MXNET_TESTS_FILES_H_

#include <stddef.h>

/* Returns the path of a new file in the scratch folder. */
const char* file_of_bytes(const char* name, const void* bytes, size_t size);
const char* file_of_text(const char* name, const char* text);
/* Ends in a null character, and lasts until the next call. `size` may be null. */
const char* contents_of(const char* path, size_t* size);

#endif /* MXNET_TESTS_FILES_H_ */
