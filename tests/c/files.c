#include "files.h"

#include <stdio.h>
#include <string.h>

#include "check.h"

const char* file_of_bytes(const char* name, const void* bytes, size_t size) {
  const char* path = scratch_path(name);
  FILE* file = fopen(path, "wb");
  CHECK(file != NULL);
  const size_t written = fwrite(bytes, 1, size, file);
  CHECK(fclose(file) == 0 && written == size);
  return path;
}

const char* file_of_text(const char* name, const char* text) {
  return file_of_bytes(name, text, strlen(text));
}

const char* contents_of(const char* path, size_t* size) {
  static char contents[1 << 16];
  FILE* file = fopen(path, "rb");
  CHECK(file != NULL);
  const size_t count = fread(contents, 1, sizeof contents, file);
  CHECK(fclose(file) == 0 && count < sizeof contents);
  contents[count] = '\0';
  if (size != NULL) *size = count;
  return contents;
}
