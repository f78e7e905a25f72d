#include "kernel/onednn/primitive.h"

#include <string_view>

#include "base/parallel.h"
#include "base/settings.h"
#include "base/shortage.h"
#include "kernel/onednn/packed_weights.h"

namespace mxnet::onednn {
namespace {

storage::Buffer TakeRoom(const Desc& desc, Scratch scratch) {
  return scratch.Take(static_cast<int64_t>(desc.get_size()));
}

}  // namespace

dnnl::memory::data_type TypeOf(DType dtype) {
  using Type = dnnl::memory::data_type;
  switch (dtype) {
    case DType::kBFloat16:
      return Type::bf16;
    case DType::kUint8:
      return Type::u8;
    case DType::kInt8:
      return Type::s8;
    case DType::kInt32:
      return Type::s32;
    default:
      return Type::f32;
  }
}

// The "reference" RNN is not slow: it is built on the fast matrix products.
bool IsSlow(const dnnl::primitive_desc_base& descriptor) {
  return std::string_view(descriptor.impl_info_str()).starts_with("ref") &&
         descriptor.get_kind() != dnnl::primitive::kind::rnn;
}

bool HasIsa(dnnl::cpu_isa isa) {
  // Each instruction set's value has the bits of those that it includes.
  static const auto kEffective = static_cast<unsigned>(dnnl::get_effective_cpu_isa());
  return (kEffective & static_cast<unsigned>(isa)) == static_cast<unsigned>(isa);
}

bool HasNativeBFloat16() { return HasIsa(dnnl::cpu_isa::avx512_core_bf16); }

const dnnl::engine& Engine() {
  // Never destroyed, like the caches: workers may outlive static destructors.
  static const auto* const engine = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *engine;
}

dnnl::primitive_attr Attributes() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

Desc Dense(const Sizes& sizes, int last_axis, DType dtype) {
  Sizes strides(sizes.size(), 1);
  int64_t stride = last_axis >= 0 ? sizes[last_axis] : 1;
  for (auto axis = std::ssize(sizes) - 1; axis >= 0; --axis) {
    if (axis == last_axis) continue;
    strides[axis] = stride;
    stride *= sizes[axis];
  }
  return {sizes, TypeOf(dtype), strides};
}

Desc AnyLayout(const Sizes& sizes, DType dtype) {
  return {sizes, TypeOf(dtype), dnnl::memory::format_tag::any};
}

Step::Step(const dnnl::primitive_desc_base& descriptor)
    : primitive(descriptor.get()), scratchpad(descriptor.scratchpad_desc()) {}

void Step::Run(Arguments arguments, Scratch scratch) const {
  storage::Buffer room;
  if (scratchpad.get_size() > 0) {
    room = TakeRoom(scratchpad, scratch);
    arguments.emplace(DNNL_ARG_SCRATCHPAD, dnnl::memory(scratchpad, Engine(), room.data()));
  }
  dnnl::stream stream(Engine());
  primitive.execute(stream, arguments);
  stream.wait();
}

void Primitive::Link::Reorder(void* held_address, void* wanted_address, Scratch scratch) const {
  if (!reorder) return;
  reorder->Run({{is_output ? DNNL_ARG_TO : DNNL_ARG_FROM, {held, Engine(), held_address}},
                {is_output ? DNNL_ARG_FROM : DNNL_ARG_TO, {wanted, Engine(), wanted_address}}},
               scratch);
}

Primitive::Primitive(const dnnl::primitive_desc_base& descriptor,
                     std::initializer_list<Port> inputs, std::initializer_list<Port> outputs) {
  if (!descriptor || IsSlow(descriptor)) return;
  step_.emplace(descriptor);
  for (const Port& port : inputs) Connect(descriptor, port, false);
  for (const Port& port : outputs) Connect(descriptor, port, true);
}

void Primitive::Connect(const dnnl::primitive_desc_base& descriptor, const Port& port,
                        bool is_output) {
  Link& link = links_.emplace_back(
      Link{port, descriptor.query_md(dnnl::query::exec_arg_md, port.argument), is_output});
  if (link.held.is_zero() || link.held == link.wanted) return;
  link.reorder.emplace(dnnl::reorder::primitive_desc(Engine(), is_output ? link.wanted : link.held,
                                                     Engine(), is_output ? link.held : link.wanted,
                                                     Attributes()));
}

bool Primitive::Run(std::initializer_list<Operand> operands, Scratch scratch) const {
  if (!step_) return false;
  std::vector<std::shared_ptr<const storage::Buffer>> copies(links_.size());
  Arguments arguments;
  for (size_t i = 0; i < links_.size(); ++i) {
    const Link& link = links_[i];
    const Operand& operand = operands.begin()[i];
    if (link.held.is_zero()) continue;
    const auto make_copy = [&] {
      auto copy = std::make_shared<const storage::Buffer>(TakeRoom(link.wanted, scratch));
      if (!link.is_output) link.Reorder(operand.address, copy->data(), scratch);
      return copy;
    };
    if (link.reorder) {
      copies[i] = operand.cacheable != nullptr
                      ? PackedWeight(*operand.cacheable, link.held, link.wanted, make_copy)
                      : make_copy();
    }
    arguments.emplace(link.argument, dnnl::memory(link.wanted, Engine(),
                                                  copies[i] ? copies[i]->data() : operand.address));
  }
  step_->Run(std::move(arguments), scratch);
  for (size_t i = 0; i < links_.size(); ++i) {
    if (links_[i].is_output && copies[i]) {
      links_[i].Reorder(operands.begin()[i].address, copies[i]->data(), scratch);
    }
  }
  return true;
}

std::shared_ptr<const Primitive> CachedPrimitive(CacheKey key, FunctionRef<Primitive()> make) {
  static auto* const cache = new LruCache<const Primitive>();
  key << AvailableThreads();  // A primitive divides its work and sizes its scratchpad by this.
  return cache->GetOrMake(key, GetSetting(Setting::kPrimitiveCacheSize), [&] {
    RequireRoom(0, "a kernel of oneDNN");  // Its code generator does not check all its buffers.
    return std::make_shared<const Primitive>(make());
  });
}

}  // namespace mxnet::onednn
