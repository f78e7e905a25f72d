#include <cstdlib>

#include "c_api/arguments.h"
#include "c_api/description.h"
#include "c_api/results.h"
#include "io/iterator.h"
#include "mxnet/c_api/io.h"

using namespace mxnet;
using namespace mxnet::c_api;

namespace {

// What a DataIterCreator points to.
struct Creator {
  const io::IteratorKind* kind;
  Description description;
};

std::vector<DataIterCreator>& Creators() {
  static auto& creators = *[] {
    auto* list = new std::vector<DataIterCreator>;
    for (const io::IteratorKind* kind : io::AllIterators()) {
      list->push_back(new Creator{kind, Description(kind->name, kind->doc, kind->fields)});
    }
    return list;
  }();
  return creators;
}

Creator& CreatorOf(DataIterCreator creator) {
  RequireArgument(std::ranges::find(Creators(), creator) != Creators().end(),
                  "the creator is not one that MXListDataIters lists");
  return *static_cast<Creator*>(creator);
}

// MXNet takes any key, and programs in use pass some that mean nothing.
Attrs WithoutUnknownKeys(const io::IteratorKind& kind, Attrs attrs) {
  std::erase_if(attrs, [&](const Attr& attr) {
    if (std::ranges::find(kind.fields, attr.key, &Field::name) != kind.fields.end()) return false;
    Warn(Text(kind.name, " has no parameter ", attr.key, ", so it has no effect"));
    return true;
  });
  return attrs;
}

// What a DataIterHandle points to.
struct Cursor {
  std::unique_ptr<io::Iterator> iterator;
  std::optional<io::Batch> batch;
};

Cursor& CursorOf(DataIterHandle handle) { return *static_cast<Cursor*>(handle); }

io::Batch& BatchOf(DataIterHandle handle) {
  std::optional<io::Batch>& batch = CursorOf(handle).batch;
  if (!batch) throw BadArgument("the iterator is not at a batch; call MXDataIterNext first");
  return *batch;
}

}  // namespace

int MXListDataIters(uint32_t* out_size, DataIterCreator** out_array) {
  return Guard([&] {
    MXNET_NOT_NULL(out_size, out_array);
    *out_size = Creators().size();
    *out_array = Creators().data();
  });
}

int MXDataIterGetIterInfo(DataIterCreator creator, const char** name, const char** description,
                          uint32_t* num_args, const char*** arg_names, const char*** arg_type_infos,
                          const char*** arg_descriptions) {
  return Guard([&] {
    MXNET_NOT_NULL(creator);
    CreatorOf(creator).description.Give(name, description, num_args, arg_names, arg_type_infos,
                                        arg_descriptions);
  });
}

int MXDataIterCreateIter(DataIterCreator handle, uint32_t num_param, const char** keys,
                         const char** vals, DataIterHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(handle, out);
    const io::IteratorKind& kind = *CreatorOf(handle).kind;
    Cursor cursor{kind.create(WithoutUnknownKeys(kind, AttrsOf(keys, vals, num_param)))};
    // Its first batch may have loaded libraries, whose statics would go before any older handler.
    std::ignore = std::atexit(io::StopPrefetching);
    *out = NewHandle(std::move(cursor));
  });
}

int MXDataIterFree(DataIterHandle handle) { return FreeHandle<Cursor>(handle); }

int MXDataIterBeforeFirst(DataIterHandle handle) {
  return Guard([&] {
    MXNET_NOT_NULL(handle);
    CursorOf(handle).iterator->Reset();
  });
}

int MXDataIterNext(DataIterHandle handle, int* out) {
  return Guard([&] {
    MXNET_NOT_NULL(handle, out);
    Cursor& cursor = CursorOf(handle);
    cursor.batch.reset();  // So that an error does not leave the last batch to be read again.
    cursor.batch = cursor.iterator->Next();
    *out = cursor.batch ? 1 : 0;
  });
}

int MXDataIterGetData(DataIterHandle handle, NDArrayHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(handle, out);
    *out = NewHandle(BatchOf(handle).data);
  });
}

int MXDataIterGetLabel(DataIterHandle handle, NDArrayHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(handle, out);
    *out = NewHandle(BatchOf(handle).label);
  });
}

int MXDataIterGetIndex(DataIterHandle handle, uint64_t** out_index, uint64_t* out_size) {
  return Guard([&] {
    MXNET_NOT_NULL(handle, out_index, out_size);
    std::vector<uint64_t>& index = BatchOf(handle).index;
    *out_index = index.data();
    *out_size = index.size();
  });
}

int MXDataIterGetPadNum(DataIterHandle handle, int* pad) {
  return Guard([&] {
    MXNET_NOT_NULL(handle, pad);
    *pad = Narrowed<int>(BatchOf(handle).pad);
  });
}
