#include <signal.h>
#include <sys/resource.h>

#include "files.h"
#include "objects.h"

#define MAGIC "\x0a\x23\xd7\xce"
/* The bytes of a literal and their count, as two arguments. */
#define BYTES(literal) (literal), sizeof(literal) - 1

/* "hello", an empty record, and one that holds the magic number and so has two parts. */
static const char kFile[] =
    MAGIC "\5\0\0\0hello\0\0\0" MAGIC "\0\0\0\0" MAGIC "\4\0\0\x20wxyz" MAGIC "\1\0\0\x60!\0\0\0";

static RecordIOHandle reader_of(const char* path) {
  RecordIOHandle reader;
  OK(MXRecordIOReaderCreate(path, &reader));
  return reader;
}

static bool reads(RecordIOHandle reader, const char* expected, size_t expected_size) {
  const char* bytes;
  size_t size;
  OK(MXRecordIOReaderReadRecord(reader, &bytes, &size));
  if (expected == NULL) return bytes == NULL && size == 0;
  return bytes != NULL && size == expected_size && memcmp(bytes, expected, size) == 0;
}

TEST(records_are_in_the_file_as_soon_as_they_are_written) {
  const char* path = file_of_text("written.rec", "what was there before");
  RecordIOHandle writer;
  size_t position, size;
  OK(MXRecordIOWriterCreate(path, &writer));
  OK(MXRecordIOWriterTell(writer, &position));
  CHECK(position == 0);
  OK(MXRecordIOWriterWriteRecord(writer, BYTES("hello")));
  OK(MXRecordIOWriterWriteRecord(writer, NULL, 0));
  OK(MXRecordIOWriterTell(writer, &position));
  CHECK(position == 24);
  OK(MXRecordIOWriterWriteRecord(writer, BYTES("wxyz" MAGIC "!")));
  const char* contents = contents_of(path, &size);
  CHECK(size == sizeof kFile - 1 && memcmp(contents, kFile, size) == 0);
  OK(MXRecordIOWriterFree(writer));
}

TEST(records_that_are_empty_differ_from_the_end) {
  RecordIOHandle reader = reader_of(file_of_bytes("read.rec", BYTES(kFile)));
  CHECK(reads(reader, BYTES("hello")));
  CHECK(reads(reader, BYTES("")));
  CHECK(reads(reader, BYTES("wxyz" MAGIC "!")));
  CHECK(reads(reader, NULL, 0) && reads(reader, NULL, 0));

  size_t position;
  OK(MXRecordIOReaderSeek(reader, 16));
  CHECK(reads(reader, BYTES("")));
  FAILS(MXRecordIOReaderSeek(reader, 49), "cannot seek to byte 49: the file ends at byte 48");
  FAILS(MXRecordIOReaderSeek(reader, SIZE_MAX), "cannot seek");
  OK(MXRecordIOReaderTell(reader, &position));
  CHECK(position == 24);
  OK(MXRecordIOReaderFree(reader));

  reader = reader_of(file_of_text("empty.rec", ""));
  CHECK(reads(reader, NULL, 0));
  OK(MXRecordIOReaderFree(reader));
}

TEST(records_that_are_damaged_are_named) {
  char damaged[sizeof kFile];
  memcpy(damaged, kFile, sizeof kFile);
  damaged[16] = 'x';
  RecordIOHandle reader = reader_of(file_of_bytes("bad.rec", damaged, 44));
  const char* bytes;
  size_t size;
  CHECK(reads(reader, BYTES("hello")));
  for (int attempt = 0; attempt < 2; ++attempt) {
    FAILS(MXRecordIOReaderReadRecord(reader, &bytes, &size),
          "bad.rec: record 2, at byte 16: damaged");
  }
  OK(MXRecordIOReaderSeek(reader, 24));
  FAILS(MXRecordIOReaderReadRecord(reader, &bytes, &size), "record 3, at byte 24: cut short");
  OK(MXRecordIOReaderFree(reader));
}

TEST(records_stay_whole_when_the_disk_is_full) {
  const char* path = scratch_path("full.rec");
  RecordIOHandle writer;
  OK(MXRecordIOWriterCreate(path, &writer));
  OK(MXRecordIOWriterWriteRecord(writer, BYTES("hello")));

  struct rlimit usual;
  CHECK(getrlimit(RLIMIT_FSIZE, &usual) == 0);
  void (*handler)(int) = signal(SIGXFSZ, SIG_IGN);
  CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){28, usual.rlim_max}) == 0);
  const int status = MXRecordIOWriterWriteRecord(writer, BYTES("too long to fit"));
  CHECK(setrlimit(RLIMIT_FSIZE, &usual) == 0);
  signal(SIGXFSZ, handler);
  FAILS(status, "full.rec: cannot write: File too large");

  OK(MXRecordIOWriterWriteRecord(writer, BYTES("after")));
  OK(MXRecordIOWriterFree(writer));
  RecordIOHandle reader = reader_of(path);
  CHECK(reads(reader, BYTES("hello")) && reads(reader, BYTES("after")) && reads(reader, NULL, 0));
  OK(MXRecordIOReaderFree(reader));
}

TEST(records_refuse_bad_arguments) {
  const char* path = scratch_path("arguments.rec");
  RecordIOHandle reader, writer;
  const char* bytes;
  size_t size;
  FAILS(MXRecordIOReaderCreate(path, &reader), "arguments.rec: cannot read: No such file");
  FAILS(MXRecordIOWriterCreate(scratch_path("no/folder"), &writer), "no/folder: cannot write");
  FAILS(MXRecordIOWriterCreate("hdfs://a/b", &writer), "cannot reach hdfs addresses");
  FAILS(MXRecordIOWriterCreate(NULL, &writer), "uri is null");
  FAILS(MXRecordIOWriterCreate(path, NULL), "out is null");
  FAILS(MXRecordIOReaderCreate(NULL, &reader), "uri is null");
  FAILS(MXRecordIOReaderCreate(path, NULL), "out is null");

  OK(MXRecordIOWriterCreate(path, &writer));
  reader = reader_of(path);
  FAILS(MXRecordIOWriterWriteRecord(NULL, "", 0), "handle is null");
  FAILS(MXRecordIOWriterWriteRecord(writer, NULL, 1), "buf is null");
  FAILS(MXRecordIOWriterWriteRecord(writer, "", 1 << 29), "must be under 512 MiB");
  FAILS(MXRecordIOWriterWriteRecord(writer, "", SIZE_MAX), "no buffer can have");
  FAILS(MXRecordIOWriterTell(NULL, &size), "handle is null");
  FAILS(MXRecordIOWriterTell(writer, NULL), "pos is null");
  FAILS(MXRecordIOReaderReadRecord(NULL, &bytes, &size), "handle is null");
  FAILS(MXRecordIOReaderReadRecord(reader, NULL, &size), "buf is null");
  FAILS(MXRecordIOReaderReadRecord(reader, &bytes, NULL), "size is null");
  FAILS(MXRecordIOReaderSeek(NULL, 0), "handle is null");
  FAILS(MXRecordIOReaderTell(NULL, &size), "handle is null");
  FAILS(MXRecordIOReaderTell(reader, NULL), "pos is null");

  FAILS(MXRecordIOWriterWriteRecord(reader, "", 0), "that of a reader");
  FAILS(MXRecordIOWriterFree(reader), "that of a reader");
  FAILS(MXRecordIOReaderReadRecord(writer, &bytes, &size), "that of a writer");
  FAILS(MXRecordIOReaderFree(writer), "that of a writer");
  OK(MXRecordIOReaderFree(reader));
  OK(MXRecordIOWriterFree(writer));
  OK(MXRecordIOReaderFree(NULL));
  OK(MXRecordIOWriterFree(NULL));
}
