#include "c_api/callback_list.h"

namespace mxnet::c_api {

void CallbackList::Take(const MXCallbackList& list, std::string_view name) {
  Expect(list.num_callbacks > 0 && list.callbacks != nullptr && list.contexts != nullptr, name,
         "gave no list of callbacks");
  for (int i = 0; i < list.num_callbacks; ++i) {
    entries_.push_back({reinterpret_cast<void (*)()>(list.callbacks[i]), list.contexts[i]});
  }
}

CallbackList::~CallbackList() {
  static_assert(kCustomOpPropDelete == 0 && kCustomOpDelete == 0);
  if (!Has(0)) return;
  try {
    Call<CustomOpDelFunc>(0, "Delete");
  } catch (const std::exception& error) {
    Warn(error.what());
  }
}

}  // namespace mxnet::c_api
