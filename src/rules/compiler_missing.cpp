#include "rules/objections.hpp"
#include "rules/rule.hpp"

namespace gpuwhy::rules {
namespace {

constexpr std::string_view kExplanation =
    "Triton, and so torch.compile, builds a small C extension before its first kernel. That "
    "takes a C compiler, Python.h and a way to find the driver; slim containers lack them. "
    "The messages are \"Failed to find C compiler\", \"Python.h: No such file or directory\" "
    "and \"libcuda.so cannot found\". Building torch's CUDA extensions takes nvcc.\n\n"
    "This is an error where the program's own code uses torch.compile or triton.jit, and "
    "otherwise a warning.";

std::vector<Finding> apply(const World& /*world*/, const Outcome& outcome) {
  return objections(outcome, Objection::Kind::compiler_missing);
}

}  // namespace

const Rule kCompilerMissing{"compiler-missing",
                            "A tool that is needed to compile while the program runs is absent",
                            kExplanation, apply};

}  // namespace gpuwhy::rules
