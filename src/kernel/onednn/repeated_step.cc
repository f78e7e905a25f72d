#include "kernel/onednn/repeated_step.h"

namespace mxnet::onednn {
namespace {

std::vector<Primitive::Port> Appended(std::vector<Primitive::Port> ports, Primitive::Port last) {
  ports.push_back(std::move(last));
  return ports;
}

}  // namespace

RepeatedStep::Handles::Handles(const std::vector<Port>& ports) : stream(Engine()) {
  for (const Port& port : ports) {
    dnnl::memory& memory = memories.emplace_back();
    if (port.held.is_zero()) continue;
    memory = dnnl::memory(port.held, Engine(), DNNL_MEMORY_NONE);
    arguments.push_back({port.argument, memory.get()});
  }
}

RepeatedStep::RepeatedStep(const dnnl::primitive_desc_base& descriptor, std::vector<Port> ports)
    : primitive_(descriptor.get()),
      scratch_bytes_(static_cast<int64_t>(descriptor.scratchpad_desc().get_size())),
      ports_(Appended(std::move(ports), {DNNL_ARG_SCRATCHPAD, descriptor.scratchpad_desc()})),
      kept_(ports_) {}

void RepeatedStep::Run(std::initializer_list<const void*> addresses, Scratch scratch) const {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  std::optional<Handles> own;
  Handles& handles = lock.owns_lock() ? kept_ : own.emplace(ports_);
  const storage::Buffer room =
      scratch_bytes_ > 0 ? scratch.Take(scratch_bytes_) : storage::Buffer();
  for (size_t i = 0; i < ports_.size(); ++i) {
    if (!handles.memories[i]) continue;
    const void* const address = i < addresses.size() ? addresses.begin()[i] : room.data();
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): oneDNN writes only to outputs.
    handles.memories[i].set_data_handle(const_cast<void*>(address));
  }
  dnnl::error::wrap_c_api(
      dnnl_primitive_execute(primitive_.get(), handles.stream.get(),
                             static_cast<int>(handles.arguments.size()), handles.arguments.data()),
      "could not execute a primitive");
  handles.stream.wait();
}

}  // namespace mxnet::onednn
