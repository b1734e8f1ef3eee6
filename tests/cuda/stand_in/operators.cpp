// Watches libtorch's operators, to name the one that waits, to see which attention runs, and to
// learn the type of what is copied to the host. It also injects STAND_IN_FAULT, with which the
// tests show that they can fail.

#include <ATen/Context.h>
#include <ATen/core/Tensor.h>
#include <ATen/record_function.h>
#include <dlfcn.h>

#include <mutex>
#include <set>

#include "stand_in.h"

namespace {

thread_local int depth;

bool has_fault(std::string_view name) {
  static const char *fault = getenv("STAND_IN_FAULT");
  return fault && fault == name && is_in_step();
}

void record_once(const std::string &line) {
  static std::mutex lock;
  static std::set<std::string> seen;
  std::lock_guard held(lock);
  if (seen.insert(line).second) record("%s", line.c_str());
}

template <typename Float>
void expect() {
  Float one = 1;
  expect_floats(&one, sizeof one);
}

void expect_type(at::ScalarType type) {
  switch (type) {
    case at::kFloat: return expect<float>();
    case at::kDouble: return expect<double>();
    case at::kHalf: return expect<at::Half>();
    case at::kBFloat16: return expect<at::BFloat16>();
    default: return expect_floats("", 0);
  }
}

std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction &call) {
  std::string_view name = call.name();
  if (depth++ == 0) current_operator = call.name();
  // Both take as their first argument a tensor of the type that the host gets.
  bool copies = name == "aten::copy_" || name == "aten::_local_scalar_dense";
  if (copies) expect_type(call.inputs()[0].toTensor().scalar_type());
  if (name.rfind("aten::_scaled_dot_product_", 0) == 0) record_once("attention\t" + std::string(name));

  at::Context &context = at::globalContext();
  if (has_fault("default_switches")) {
    context.setSDPUseCuDNN(true);
    context.setDeterministicAlgorithms(false, false);
  }
  if (is_in_step() && (!context.deterministicAlgorithms() || context.deterministicAlgorithmsWarnOnly()))
    record_once("nondeterministic");
  return nullptr;
}

void leave(const at::RecordFunction &, at::ObserverContext *) {
  expect_floats("", 0);
  if (--depth == 0) current_operator = nullptr;
}

const auto watching = at::addGlobalCallback(at::RecordFunctionCallback(enter, leave)
                                                .needsInputs(true)
                                                .scopes({at::RecordScope::FUNCTION}));

}  // namespace

// `Tensor::to(device, type, ...)`, through which `Compute::upload` goes.
at::Tensor at::_ops::to_device::call(const at::Tensor &self, at::Device device, at::ScalarType type,
                                     bool non_blocking, bool copy,
                                     ::std::optional<at::MemoryFormat> format) {
  static const auto real = reinterpret_cast<decltype(&call)>(dlsym(
      RTLD_NEXT,
      "_ZN2at4_ops9to_device4callERKNS_6TensorEN3c106DeviceENS5_10ScalarTypeEbbSt8optionalINS5_"
      "12MemoryFormatEE"));
  if (has_fault("left_on_cpu")) device = self.device();
  if (has_fault("blocking_upload")) non_blocking = false;
  return real(self, device, type, non_blocking, copy, format);
}
