// Iterators over batches of data.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mxnet-cpp/base.h"
#include "mxnet-cpp/ndarray.h"

namespace mxnet::cpp {

struct DataBatch {
  NDArray data;
  NDArray label;
  int pad_num = 0;  // How many of the last examples only fill the batch.
  std::vector<int> index;
};

class DataIter {
 public:
  virtual ~DataIter() = default;

  virtual void BeforeFirst() = 0;
  // Whether there is another batch, which the next four then describe.
  virtual bool Next() = 0;
  virtual NDArray GetData() = 0;
  virtual NDArray GetLabel() = 0;
  virtual int GetPadNum() = 0;
  virtual std::vector<int> GetIndex() = 0;

  DataBatch GetDataBatch() { return {GetData(), GetLabel(), GetPadNum(), GetIndex()}; }
  void Reset() { BeforeFirst(); }
};

// One of the library's iterators, such as "MNISTIter", "CSVIter" or "ImageRecordIter". Set its
// parameters and then call CreateDataIter. Later copies share one position.
class MXDataIter : public DataIter {
 public:
  explicit MXDataIter(const std::string& mxdataiter_type) : creator_(Find(mxdataiter_type)) {}

  template <class T>
  MXDataIter& SetParam(const std::string& name, const T& value) {
    params_[name] = detail::ValueText(value);
    is_current_ = false;
    return *this;
  }

  MXDataIter CreateDataIter() {
    detail::ParamLists lists(params_);
    handle_.reset(detail::Get<DataIterHandle>(MXDataIterCreateIter, creator_, params_.size(),
                                              lists.keys.data(), lists.values.data()),
                  MXDataIterFree);
    is_current_ = true;
    return *this;
  }

  void BeforeFirst() override { detail::Check(MXDataIterBeforeFirst(Created())); }
  bool Next() override { return detail::Get<int>(MXDataIterNext, Created()) != 0; }
  NDArray GetData() override {
    return NDArray(detail::Get<NDArrayHandle>(MXDataIterGetData, Created()));
  }
  NDArray GetLabel() override {
    return NDArray(detail::Get<NDArrayHandle>(MXDataIterGetLabel, Created()));
  }
  int GetPadNum() override { return detail::Get<int>(MXDataIterGetPadNum, Created()); }
  std::vector<int> GetIndex() override {
    uint64_t* indices = nullptr;
    const auto count = detail::Get<uint64_t>(MXDataIterGetIndex, Created(), &indices);
    return {indices, indices + count};
  }

 private:
  static DataIterCreator Find(const std::string& type) {
    uint32_t count = 0;
    auto* const creators = detail::Get<DataIterCreator*>(MXListDataIters, &count);
    std::vector<std::string> names;
    for (uint32_t i = 0; i < count; ++i) {
      const char* name = nullptr;
      const char* doc = nullptr;
      uint32_t size = 0;
      const char** unused = nullptr;
      detail::Check(
          MXDataIterGetIterInfo(creators[i], &name, &doc, &size, &unused, &unused, &unused));
      if (name == type) return creators[i];
      names.emplace_back(name);
    }
    throw Error(detail::Text("there is no iterator '", type, "' among ", detail::TupleText(names)));
  }

  DataIterHandle Created() const {
    detail::Require(is_current_, "call CreateDataIter after setting an iterator's parameters");
    return handle_.get();
  }

  DataIterCreator creator_;
  detail::Params params_;
  detail::Handle handle_;
  bool is_current_ = false;
};

}  // namespace mxnet::cpp
